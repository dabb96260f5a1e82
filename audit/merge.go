package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// listedNodes is the most nodes that one line, or one finding's evidence, names.
const listedNodes = 6

// merge sums up what each rule said about each node.
func merge(checks []check, views []*view) rule.Result {
	type verdict struct {
		rule string
		node *serverinfo.Node
	}
	fired := map[verdict]bool{}
	byRule := map[string][]*view{}
	for _, v := range views {
		fired[verdict{v.check.ID, v.node}] = len(v.findings) > 0
		byRule[v.check.ID] = append(byRule[v.check.ID], v)
	}

	result := rule.Result{Findings: []rule.Finding{}, Skipped: []rule.Skipped{}}
	for _, c := range checks {
		views := byRule[c.ID]
		var findings []reported
		for _, v := range views {
			if !slices.ContainsFunc(c.hiddenBy, func(id string) bool { return fired[verdict{id, v.node}] }) {
				findings = append(findings, v.findings...)
			}
		}
		result.Findings = append(result.Findings, mergeFindings(findings)...)
		if skipped, found := mergeSkipped(views); found {
			result.Skipped = append(result.Skipped, skipped)
		} else if !slices.ContainsFunc(views, func(v *view) bool { return len(v.findings) > 0 }) {
			result.Passed = append(result.Passed, c.ID)
		}
	}
	result.Sort()
	return result
}

// mergeFindings joins those that differ only in their node, figure, evidence and keys.
func mergeFindings(findings []reported) []rule.Finding {
	var groups [][]reported
	places := map[string]int{}
	for _, f := range findings {
		identity := fmt.Sprint(f.Subject, "\n", f.Severity, f.Message, f.Location)
		place, seen := places[identity]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[identity] = place
		}
		groups[place] = append(groups[place], f)
	}
	merged := make([]rule.Finding, len(groups))
	for i, group := range groups {
		placeFigures(group)
		f := group[0].Finding
		for _, other := range group[1:] {
			f.Nodes = append(f.Nodes, other.Nodes...)
			// A replica has its primary's keys, which must not count twice.
			if len(other.Examples) == 0 || !slices.Contains(f.Examples, other.Examples[0]) {
				f.Count += other.Count
				f.Examples = append(f.Examples, other.Examples...)
			}
		}
		f.Examples = f.Examples[:min(len(f.Examples), mostExamples)]
		f.Evidence, f.Commands = mergeEvidence(group), mergeCommands(group)
		merged[i] = f
	}
	return merged
}

// placeFigures ends the message with the figure that all nodes share. Figures that differ go into each node's evidence.
func placeFigures(group []reported) {
	differ := slices.ContainsFunc(group, func(f reported) bool { return f.figure != group[0].figure })
	for i := range group {
		switch f := &group[i]; {
		case f.figure == "":
		case differ:
			f.Evidence = append(f.Evidence, f.figure)
		default:
			f.Message = strings.TrimSuffix(f.Message, ".") + " (" + f.figure + ")."
		}
	}
}

// mergeEvidence gives the lines that all nodes share once, and the rest by node.
func mergeEvidence(group []reported) []string {
	shared := slices.DeleteFunc(slices.Clone(group[0].Evidence), func(line string) bool {
		return slices.ContainsFunc(group, func(f reported) bool { return !slices.Contains(f.Evidence, line) })
	})
	var own []string
	for _, f := range group {
		if lines := slices.DeleteFunc(slices.Clone(f.Evidence),
			func(line string) bool { return slices.Contains(shared, line) }); len(lines) > 0 {
			own = append(own, someOf(f.Nodes)+": "+strings.Join(lines, ", "))
		}
	}
	return append(shared, shorten(own)...)
}

// mergeCommands keeps each node's own steps where they differ: a size that is
// safe on one node may evict keys on another.
func mergeCommands(group []reported) []string {
	var variants byText
	for _, f := range group {
		variants.add(strings.Join(f.Commands, "\n"), someOf(f.Nodes))
	}
	if len(variants) == 1 {
		return group[0].Commands
	}
	var commands []string
	for _, variant := range variants {
		if variant.text != "" {
			commands = append(commands, rule.Say("Take the next steps on "+spell(strings.Join(variant.nodes, ", "))+"."))
			commands = append(commands, strings.Split(variant.text, "\n")...)
		}
	}
	return commands
}

// mergeSkipped gives a rule one entry. Refusals, which decide the exit code, come
// before reasons that only say it does not apply.
func mergeSkipped(views []*view) (skipped rule.Skipped, found bool) {
	for _, v := range views {
		skipped.Refused = skipped.Refused || slices.ContainsFunc(v.skipped, func(s rule.Skipped) bool { return s.Refused })
	}
	var reasons byText
	nodes := 0
	for _, v := range views {
		if v.node != v.Conf {
			nodes++
		}
		if i := slices.IndexFunc(v.skipped, func(s rule.Skipped) bool { return s.Refused == skipped.Refused }); i >= 0 {
			reasons.add(v.skipped[i].Reason, v.node.Name)
			skipped.Needs = cmp.Or(skipped.Needs, v.skipped[i].Needs)
		}
	}
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i] = reason.text
		if len(reason.nodes) < nodes {
			texts[i] += " (on " + someOf(reason.nodes) + ")"
		}
	}
	skipped.Rule, skipped.Reason = views[0].check.ID, strings.Join(texts, "; ")
	return skipped, len(reasons) > 0
}

// byText gathers the nodes that have the same thing to say, in the order met.
type byText []saying

type saying struct {
	text  string
	nodes []string
}

func (b *byText) add(text, node string) {
	i := slices.IndexFunc(*b, func(s saying) bool { return s.text == text })
	if i < 0 {
		i, *b = len(*b), append(*b, saying{text: text})
	}
	(*b)[i].nodes = append((*b)[i].nodes, node)
}

func someOf(nodes []string) string { return strings.Join(shorten(nodes), ", ") }

func shorten(perNode []string) []string {
	if len(perNode) <= listedNodes {
		return perNode
	}
	return append(perNode[:listedNodes-1:listedNodes-1], fmt.Sprintf("and %d more nodes", len(perNode)-listedNodes+1))
}
