package render

import (
	"errors"
	"slices"

	"redisops/bigkey"
)

// checkParts refuses a loaded report that lacks a part which every run writes, and which the formats rely on.
func (r *Report) checkParts() error {
	switch {
	case slices.Contains(r.Sources, nil):
		return errors.New("a source is null")
	case (r.Failed || r.Verdict == VerdictPartial) && len(r.Gaps) == 0:
		return errors.New("it is marked as partial, but gives no reason")
	case r.Memory != nil && r.Memory.Total.Keys != 0 && len(r.Memory.Patterns) == 0:
		return errors.New("it has keys, but no patterns")
	case r.Memory != nil && slices.ContainsFunc(r.Memory.Tree, holdsNull):
		return errors.New("a prefix is null")
	case r.Inspection != nil && r.Inspection.Key.Shard == nil:
		return errors.New("the inspected key has no source")
	case r.Deletion != nil && r.Deletion.Plan == nil:
		return errors.New("the plan is null")
	}
	return nil
}

func holdsNull(p *bigkey.Prefix) bool { return p == nil || slices.ContainsFunc(p.Children, holdsNull) }
