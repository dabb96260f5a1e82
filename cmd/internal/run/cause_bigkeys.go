package run

import (
	"fmt"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
	"redisops/keydesign"
)

// bigkeysTogether is the cause in place of a rival, if the bigkeys outside that hold more than it
// does. Each of them may have a name of its own, and so a finding that is small alone.
func (c *causeSearch) bigkeysTogether(rival *render.Step, explained *rule.Finding) *render.Step {
	var largest *rule.Finding
	var keys, bytes, largestBytes, outside, findings int64
	for _, f := range rule.PointersTo(c.report.Result.Findings) {
		if f.Rule != keydesign.BigkeyRule || !c.pressure.Feels(f) {
			continue
		}
		held := c.bytesOnNode(f)
		if held == 0 {
			continue
		}
		findings, keys, bytes = findings+1, keys+f.Count, bytes+held
		if held > largestBytes {
			largest, largestBytes = f, held
		}
		if f != explained && (f.Pattern == "" || f.Pattern != rival.Pattern) {
			outside += held
		}
	}
	if findings < 2 || outside <= rival.Bytes || !c.sawAll && bytes < c.pressure.Used/2 {
		return nil
	}
	return &render.Step{
		Rule: keydesign.BigkeyRule, Severity: largest.Severity, Bytes: bytes,
		Command: c.report.PatternCommand("bigkeys", ""), NamelessCommand: "redisops bigkeys " + c.report.Target.String(),
		Message: fmt.Sprintf("%s with different names hold %s together.", wording.Plural(keys, "bigkey"), keyspace.FormatSize(bytes)),
		Fix:     "List them, then delete or trim those that are not needed, and split the others.",
	}
}
