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
	r, key := j.report, j.bigkeyOf(f)
	if about.Detail != rule.InsideKey || key == nil {
		return ""
	}
	spelled, words := f.Examples[0], []string{"redisops inspect", r.Target.String()}
	// inspect takes one source: the one that holds the key.
	if server, isLive := j.serverOf[key.Shard.Index]; isLive {
		words[1] = j.targetOf([]string{server}).String()
	} else if max(len(r.Sources), len(j.Sources)) > 1 && key.Shard.Kind == keyspace.KindDump {
		words[1] = keyspace.ShellWord(key.Shard.Name)
	}
	if key.DB != 0 {
		words = append(words, "--db", strconv.Itoa(key.DB))
	}
	if strings.HasPrefix(spelled, "-") {
		words = append(words, "--")
	}
	return strings.Join(append(words, keyspace.ShellWord(spelled)), " ")
}
