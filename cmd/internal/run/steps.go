package run

import (
	"cmp"
	"slices"

	"redisops/audit"
	"redisops/bigkey"
	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/keydesign"
	"redisops/lazydelete"
)

// mostSteps leaves room on one screen for the verdict and the notes.
const mostSteps = 5

// mostServerSteps keeps the server's settings from crowding out, say, a bigkey. Critical
// findings are not held to it.
const mostServerSteps = 3

// ranking orders the findings of a job.
type ranking struct {
	*job
	// rows are those of memory, by pattern.
	rows map[string]*bigkey.PatternRow
}

// rank orders the findings outside the baseline by harm and by size, and gives a check its first steps.
func (j *job) rank() {
	r, result := j.report, j.report.Result
	k := &ranking{job: j, rows: j.rowsByPattern()}
	heavierFirst := func(a, b *rule.Finding) int { return cmp.Compare(k.weight(b), k.weight(a)) }

	fresh, _ := result.Split()
	result.Rules, result.Ranked = policy.AllRules(), rule.Group(fresh)
	for _, group := range result.Ranked {
		slices.SortStableFunc(group, heavierFirst)
	}
	slices.SortStableFunc(result.Ranked, func(a, b []*rule.Finding) int {
		byTopic := cmp.Compare(result.RuleOf(a[0]).Topic, result.RuleOf(b[0]).Topic)
		return cmp.Or(cmp.Compare(b[0].Severity, a[0].Severity), byTopic, heavierFirst(a[0], b[0]))
	})
	if r.Traffic != nil && len(result.Ranked) > 0 {
		r.Traffic.Worst = result.Ranked[0][0]
	}
	if r.Check != nil {
		r.Check.FirstSteps = k.firstSteps()
	}
}

// weight is the memory that a finding is about.
func (k *ranking) weight(f *rule.Finding) int64 {
	if row := k.rows[f.Pattern]; f.Bytes == 0 && row != nil {
		return row.Weight()
	}
	return f.Bytes
}

// firstSteps are the cause if memory is short, then one step for each rule, and last one for all names.
func (k *ranking) firstSteps() []render.Step {
	result := k.report.Result
	steps, aboutServer := []render.Step{}, 0
	var told, names []*rule.Finding
	cause, explained := k.cause()
	if cause != nil {
		steps = append(steps, *cause)
	}
	if explained != nil {
		told = append(told, explained)
	}
	for _, group := range result.Ranked {
		group = slices.DeleteFunc(slices.Clone(group), func(f *rule.Finding) bool { return k.retells(f, told) || onlyBig(f, explained) })
		if len(group) == 0 {
			continue
		}
		f, topic := group[0], result.RuleOf(group[0]).Topic
		same := slices.IndexFunc(steps, func(s render.Step) bool { return s.Rule == f.Rule && !s.Cause })
		switch {
		case same >= 0:
			steps[same].Alike += len(group)
		case f.Severity == rule.Info && !f.Fails(k.Gate.FailOn):
		case topic == rule.AboutNaming:
			names = append(names, group...)
		case len(steps) < mostSteps && (topic != rule.AboutServer || aboutServer < mostServerSteps || f.Severity == rule.Critical):
			if topic == rule.AboutServer {
				aboutServer++
			}
			step := k.stepOf(f, false)
			step.Alike = len(group) - 1
			steps = append(steps, step)
			told = append(told, f)
		}
	}
	return k.withNames(steps, names)
}

// retells reports whether a finding is one of those that have a step, or the same problem.
func (k *ranking) retells(f *rule.Finding, told []*rule.Finding) bool {
	ruleOf := k.report.Result.RuleOf
	return slices.ContainsFunc(told, func(other *rule.Finding) bool {
		return f == other || f.Subject != "" && f.Subject == other.Subject && (ruleOf(f).Retells == other.Rule || ruleOf(other).Retells == f.Rule)
	})
}

// onlyBig reports whether a finding says no more than that the keys of the cause, which may be nil, are big.
func onlyBig(f, cause *rule.Finding) bool {
	return cause != nil && f.Rule == keydesign.BigkeyRule && f.Pattern == cause.Pattern
}

// withNames ends the steps with one for all findings on names. It takes the place of
// another only if the run would otherwise fail for no reason that is shown.
func (k *ranking) withNames(steps []render.Step, names []*rule.Finding) []render.Step {
	fails := func(s render.Step) bool { return s.Severity >= k.Gate.FailOn }
	if len(names) == 0 || len(steps) == mostSteps && (!names[0].Fails(k.Gate.FailOn) || slices.ContainsFunc(steps, fails)) {
		return steps
	}
	step := k.stepOf(names[0], false)
	step.OtherNames = len(names) - 1
	if step.OtherNames > 0 {
		step.Command = k.report.PatternCommand("lint", "")
	}
	return append(steps[:min(len(steps), mostSteps-1)], step)
}

// stepOf gives the command that deals with a finding where that is plain, and otherwise one that shows more.
func (k *ranking) stepOf(f *rule.Finding, isCause bool) render.Step {
	about := k.report.Result.RuleOf(f)
	step := render.Step{
		Rule: f.Rule, Severity: f.Severity, Pattern: f.Pattern, Owner: f.Owner, Message: f.Message, Bytes: f.Bytes, Holders: f.Holders,
	}
	if (about.Detail == rule.InsideKey || about.ExplainsBigkeys) && f.Pattern == "" && len(f.Examples) > 0 {
		step.Key = f.Examples[0]
	}
	if memory := k.report.Memory; len(f.Examples) > 0 && f.Bytes > 0 && memory != nil {
		step.Share = keyspace.Amount{Bytes: new(int64(float64(f.Bytes) * k.sampleScale()))}.ShareOf(memory.Total)
	}
	step.NamelessCommand = k.serverCommand(f, about)
	step.Command = cmp.Or(k.inspectCommand(f, about), step.NamelessCommand, k.keysCommand(f, about))
	if isCause {
		step.Fix = f.Fix
	}

	fixes := slices.DeleteFunc(f.Steps(), func(s rule.Step) bool { return len(s.Commands) == 0 })
	hasOneRemedy := len(f.Remedies) > 0 && f.Remedies[0].When == f.Remedies[len(f.Remedies)-1].When
	switch {
	case len(fixes) == 0 || !k.report.ReadsServer() && len(f.Examples) > 0:
	case hasOneRemedy && (isCause || f.Severity > rule.Low && about.Detail != rule.InsideKey):
		last := fixes[len(fixes)-1]
		step.When, step.Command = k.roomFirst(f)+last.Text, last.Commands[0]
	case isCause && len(f.Nodes) > 0:
		last := fixes[len(fixes)-1]
		step.When, step.Command, step.Node = last.Text, last.Commands[0], k.report.Audit.Pressure.Node
		step.NamelessCommand = step.Command
	}
	return step
}

// roomFirst is the sentence that must precede an `expire` which would be refused for lack of memory.
func (k *ranking) roomFirst(f *rule.Finding) string {
	if k.report.Audit == nil || k.report.Audit.Pressure == nil || f.Remedies[0].Verb != "expire" {
		return ""
	}
	p, needed := k.report.Audit.Pressure, lazydelete.RoomForTTLs(f.Count/int64(len(k.report.Sources)))
	if p.State == audit.NearRAM || needed <= p.Limit-p.Used {
		return ""
	}
	const forOtherClients = 1 << 20 // and for the buffers of `expire` itself
	return "TTLs take memory too, so first raise maxmemory by " + keyspace.FormatSize(needed+p.Used-p.Limit+forOtherClients) + ", or free that much. "
}

// sampleScale is what a figure of a sample is multiplied by to stand for all keys.
func (k *ranking) sampleScale() float64 { return (&keyspace.Summary{Shards: k.report.Sources}).Scale() }
