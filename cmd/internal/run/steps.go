package run

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"redisops/bigkey"
	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// mostSteps leaves room on one screen for the verdict and the notes.
const mostSteps = 5

// mostStepsOf keeps one topic from crowding out, say, a bigkey. Critical findings
// are not held to it.
var mostStepsOf = [...]int{rule.AboutServer: 3, rule.AboutDesign: mostSteps, rule.AboutNaming: 2}

// rank orders the findings outside the baseline by urgency, and gives a check its first steps.
func (j *job) rank() {
	r, result := j.report, j.report.Result
	rows := map[string]*bigkey.PatternRow{}
	if r.Memory != nil {
		for i, row := range r.Memory.Patterns {
			rows[row.Pattern] = &r.Memory.Patterns[i]
		}
	}
	weight := func(f *rule.Finding) int64 {
		if row := rows[f.Pattern]; row != nil {
			return row.Weight()
		}
		return 0
	}
	heavierFirst := func(a, b *rule.Finding) int { return cmp.Compare(weight(b), weight(a)) }

	fresh, _ := result.Split()
	result.Rules, result.Ranked = policy.AllRules(), rule.Group(fresh)
	for _, group := range result.Ranked {
		slices.SortStableFunc(group, heavierFirst)
	}
	slices.SortStableFunc(result.Ranked, func(a, b []*rule.Finding) int {
		byTopic := cmp.Compare(result.RuleOf(a[0]).Topic, result.RuleOf(b[0]).Topic)
		return cmp.Or(cmp.Compare(b[0].Severity, a[0].Severity), byTopic, heavierFirst(a[0], b[0]))
	})
	if r.Check != nil {
		r.Check.FirstSteps = j.firstSteps(rows)
	}
}

func (j *job) firstSteps(rows map[string]*bigkey.PatternRow) []render.Step {
	result := j.report.Result
	steps, ofTopic := []render.Step{}, [len(mostStepsOf)]int{}
	for _, group := range result.Ranked {
		f, about := group[0], result.RuleOf(group[0])
		if i := slices.IndexFunc(steps, func(s render.Step) bool { return s.Rule == f.Rule }); i >= 0 {
			steps[i].Alike += len(group)
			continue
		}
		crowded := ofTopic[about.Topic] >= mostStepsOf[about.Topic] && f.Severity < rule.Critical
		if len(steps) == mostSteps || crowded || f.Severity == rule.Info && !f.Fails(j.Gate.FailOn) {
			continue
		}
		ofTopic[about.Topic]++
		step := render.Step{Rule: f.Rule, Severity: f.Severity, Pattern: f.Pattern, Message: f.Message, Alike: len(group) - 1}
		if row := rows[f.Pattern]; row != nil {
			step.Share = row.Share
		}
		step.NamelessCommand = j.serverCommand(f, about)
		step.Command = cmp.Or(j.inspectCommand(f, about), step.NamelessCommand, j.keysCommand(f, about))
		steps = append(steps, step)
	}
	return steps
}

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

// inspectCommand is empty unless the finding is about a key whose place the report knows.
func (j *job) inspectCommand(f *rule.Finding, about rule.Rule) string {
	r := j.report
	if about.Detail != rule.InsideKey || len(f.Examples) == 0 || r.Memory == nil {
		return ""
	}
	spelled, rows := f.Examples[0], slices.Concat(r.Bigkeys.Keys, r.Memory.Big.Keys)
	i := slices.IndexFunc(rows, func(row keyspace.Row) bool { return row.Big && keyspace.Spell(row.Name) == spelled })
	if i < 0 {
		return ""
	}
	words := []string{"redisops inspect", r.Target.String()}
	if shard := rows[i].Shard; len(r.Sources) > 1 && shard.Kind == keyspace.KindDump {
		words[1] = keyspace.ShellWord(shard.Name)
	}
	if rows[i].DB != 0 {
		words = append(words, "--db", strconv.Itoa(rows[i].DB))
	}
	if strings.HasPrefix(spelled, "-") {
		words = append(words, "--")
	}
	return strings.Join(append(words, keyspace.ShellWord(spelled)), " ")
}
