package run

import (
	"slices"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// serverCommand says more about a finding on the server, and is empty for any other.
func (j *job) serverCommand(f *rule.Finding, about rule.Rule) string {
	r := j.report
	switch {
	case about.Topic != rule.AboutServer:
		return ""
	case about.Detail == rule.InMemory && r.Memory != nil:
		return "redisops memory " + r.Target.String()
	}
	words := []string{"redisops audit", r.Target.String()}
	if len(f.Examples) > 0 && r.ReadsServer() {
		words = append(words, "--scan")
	}
	return strings.Join(slices.Concat(words, j.Typed.Audit, j.Typed.Policy), " ")
}

// keysCommand says more about a finding on the names or the design of keys.
func (j *job) keysCommand(f *rule.Finding, about rule.Rule) string {
	verb := "lint"
	if about.Detail == rule.InsideKey {
		verb = "bigkeys"
	}
	if about.Detail == rule.AmongAllKeys || f.Pattern == pattern.Other {
		return j.report.PatternCommand(verb, "")
	}
	return j.report.PatternCommand(verb, f.Pattern)
}

// bigkeyOf is the first example of a finding; nil unless the report lists it as a bigkey.
func (j *job) bigkeyOf(f *rule.Finding) *keyspace.Row {
	r := j.report
	if len(f.Examples) == 0 || r.Memory == nil {
		return nil
	}
	rows := slices.Concat(r.Bigkeys.Keys, r.Memory.Big.Keys)
	if i := slices.IndexFunc(rows, func(row keyspace.Row) bool { return row.Big && keyspace.Spell(row.Name) == f.Examples[0] }); i >= 0 {
		return &rows[i]
	}
	return nil
}

// inspectCommand is empty unless the finding is about a key whose place the report knows.
func (j *job) inspectCommand(f *rule.Finding, about rule.Rule) string {
	key := j.bigkeyOf(f)
	if about.Detail != rule.InsideKey || key == nil {
		return ""
	}
	return j.inspectLine(j.sourceOf(key), key.DB, f.Examples[0])
}

// sourceOf writes the one source that holds a key, since inspect takes no more.
func (j *job) sourceOf(key *keyspace.Row) string {
	r := j.report
	if server, isLive := j.serverOf[key.Shard.Index]; isLive {
		return j.targetOf([]string{server}).String()
	} else if len(j.Sources) > 1 || len(r.Sources) > 1 && key.Shard.Kind == keyspace.KindDump {
		return keyspace.ShellWord(key.Shard.Name)
	}
	return r.Target.String()
}

func (j *job) inspectLine(source string, db int, spelled string) string {
	words := []string{"redisops inspect", source}
	if db != 0 || j.report.Selection.DB != nil {
		words = append(words, "--db", strconv.Itoa(db))
	}
	words = append(words, slices.DeleteFunc(slices.Clone(j.report.ReadFlags), func(flag string) bool { return flag == allowCopies })...)
	if strings.HasPrefix(spelled, "-") {
		words = append(words, "--")
	}
	return strings.Join(append(words, keyspace.ShellWord(spelled)), " ")
}
