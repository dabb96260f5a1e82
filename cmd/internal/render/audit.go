package render

import (
	"slices"
	"strings"

	"redisops/audit"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// Audit is the section of the audit's two answers.
type Audit struct{ audit.Answers }

func (a *Audit) blocks(*Report) []block {
	blocks := answerBlocks("What happens when memory fills up?", a.WhenFull)
	blocks = append(blocks, answerBlocks("What is lost if it restarts now?", a.OnRestart)...)
	return append(blocks, heading("Findings"), paragraph{a.describeNodes() + a.describeWorkload(), tonePlain})
}

func answerBlocks(question string, answers []audit.Answer) []block {
	blocks := []block{heading(question)}
	for _, answer := range answers {
		text := answer.Text
		if len(answer.Nodes) > 0 {
			text = "On " + nodesText(answer.Nodes) + ": " + text
		}
		if len(answer.Now) == 1 {
			text += " Now: " + answer.Now[0] + "."
		}
		blocks = append(blocks, paragraph{text, tonePlain})
		if len(answer.Now) > 1 {
			blocks = append(blocks, footnotes(answer.Now))
		}
	}
	return blocks
}

func (a *Audit) describeNodes() string {
	if len(a.Nodes) == 0 {
		return "Checked"
	}
	names := make([]string, len(a.Nodes))
	for i, node := range a.Nodes {
		names[i] = node.Name
		if about := strings.TrimSpace(node.Server + " " + node.Role); about != "" {
			names[i] += " (" + about + ")"
		}
	}
	return "Checked " + nodesText(names)
}

func (a *Audit) describeWorkload() string {
	if !a.WorkloadAssumed {
		return " as a " + string(a.Workload) + "."
	}
	var rules [rule.Never + 1][]string
	for _, change := range a.ForCache {
		rules[change.Cache] = append(rules[change.Cache], change.Rule)
	}
	var changes []string
	for severity, ids := range slices.Backward(rules[:]) {
		outcome := " would be " + rule.Severity(severity).String()
		if severity == 0 {
			outcome = " would not apply"
		}
		if len(ids) > 0 {
			changes = append(changes, strings.Join(ids, ", ")+outcome)
		}
	}
	if len(changes) == 0 {
		changes = []string{"nothing would change"}
	}
	return " as a store (the only copy of its data). If it is a cache, add --workload cache: " + strings.Join(changes, "; ") + "."
}

// cards set the two questions side by side.
func (a *Audit) cards(p *htmlPage, _ *Report) []card {
	if len(a.Nodes) == 0 {
		return nil // a bare dump cannot answer them
	}
	return []card{{amongResults, "Risks", "Eviction and restart", func() {
		p.add(`<div class="pair"><div>`)
		p.draw(answerBlocks("When memory fills up", a.WhenFull)...)
		p.add("</div><div>")
		p.draw(answerBlocks("If it restarts now", a.OnRestart)...)
		p.add("</div></div>")
		p.draw(paragraph{a.describeNodes() + a.describeWorkload(), toneFaint})
	}}}
}

// redact has nothing to do: the answers name settings and nodes, and no key.
func (*Audit) redact(*pattern.Redactor) {}
