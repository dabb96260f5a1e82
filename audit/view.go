package audit

import (
	"fmt"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// view is what a rule sees: one node, within its deployment.
//
// Reading an input that is not known gives a zero and sets lack. From then on
// the rule's findings are dropped and it is listed as skipped, so no rule can
// take unknown for zero. A rule should therefore first read the inputs that can
// show that there is no problem, and return early.
type view struct {
	*deployment
	node  *serverinfo.Node
	check *check

	lack *rule.Skipped
	// readData says that the rule looked at the keys.
	readData bool
	findings []reported
	skipped  []rule.Skipped
}

// part judges one of a rule's independent conditions, so that an input missing
// for one does not silence the others.
func (v *view) part(judge func()) {
	judge()
	if v.lack != nil {
		v.skipped = append(v.skipped, *v.lack)
		v.lack = nil
	}
}

// knows runs read, and reports whether all that it read was known. It leaves no
// lack behind.
func (v *view) knows(read func()) bool {
	before := v.lack
	v.lack = nil
	read()
	known := v.lack == nil
	v.lack = before
	return known
}

// surely reports whether a condition is known to hold.
func (v *view) surely(condition func() bool) bool {
	var holds bool
	return v.knows(func() { holds = condition() }) && holds
}

// needs records that the rule cannot apply to this kind of target.
func (v *view) needs(reason string) {
	if v.lack == nil {
		v.lack = &rule.Skipped{Reason: reason}
	}
}

// needsFlag records that the rule can apply only with what a flag would tell it.
func (v *view) needsFlag(reason, flag string) {
	if v.lack == nil {
		v.lack = &rule.Skipped{Reason: reason + ": give " + flag, Needs: flag}
	}
}

// withheld records that a server kept back what the rule needs.
func (v *view) withheld(reason string) {
	if v.lack == nil {
		v.lack = new(withheld(reason))
	}
}

func withheld(reason string) rule.Skipped { return rule.Skipped{Reason: reason, Refused: true} }

// from reports whether input was gathered, and records the lack if not.
func (v *view) from(input serverinfo.Input) bool {
	if v.node.Refused[input] == serverinfo.NotSent {
		v.withheld(fmt.Sprintf("%s %s", input, serverinfo.NotSent))
		return false
	}
	if reply, refused := v.node.Refused[input]; refused {
		v.withheld(refusal(input, reply))
		return false
	}
	if v.node.Origin != serverinfo.OriginLive {
		v.needs(fmt.Sprintf("needs %s from a live server", input))
		return false
	}
	return true
}

// refusal says what a server refused and what would allow it.
func refusal(input serverinfo.Input, reply string) string {
	switch {
	case serverinfo.IsDenial(reply):
		return fmt.Sprintf("%s is denied to this user: grant %s", input, input.Grant())
	case serverinfo.IsUnknownCommand(reply):
		return fmt.Sprintf("%s is not available", input)
	}
	return fmt.Sprintf("%s failed: %s", input, reply)
}
