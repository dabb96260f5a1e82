package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/audit"
	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
	"redisops/keydesign"
)

// causeSearch finds what holds most of the memory of a node that is short of it.
type causeSearch struct {
	*ranking
	pressure *audit.Pressure
	node     *fullNode
	// keyScale is what the size of the keys that were read is multiplied by to stand for all of the node's keys.
	keyScale float64
	// sawAll says that the keys read stand for all of the node's.
	sawAll bool
}

// cause is the step that leads a check of a server which is short of memory; nil for any other.
// Explained is the finding that it stands for, if there is one.
func (k *ranking) cause() (_ *render.Step, explained *rule.Finding) {
	r := k.report
	if r.Audit == nil || r.Audit.Pressure == nil {
		return nil, nil
	}
	c := &causeSearch{ranking: k, pressure: r.Audit.Pressure, node: cmp.Or(k.fullNode, new(fullNode)), keyScale: 1}
	if shard := c.node.shard; shard != nil && r.Memory.Total.Bytes != nil {
		hasShare := shard.Covered != nil && *shard.Covered > 0
		if hasShare {
			c.keyScale = 1 / *shard.Covered
		}
		c.sawAll = r.Selection.IsZero() && shard.OnlyDB == nil && (hasShare || len(shard.Gaps) == 0)
	}

	step := c.largestPart()
	// A finding says why the memory is in use, so it is preferred if it covers at least half as much.
	if f, bytes := c.largestFinding(); f != nil && bytes >= step.Bytes/2 && (c.sawAll || bytes >= c.pressure.Used/2) {
		step, explained = c.stepOf(f, true), f
		step.Bytes = bytes
		if row := c.rows[f.Pattern]; f.Rule == keydesign.BigkeyRule && row != nil && f.Holders == nil {
			step.Message = strings.TrimSuffix(step.Message, ".") + ". " + whyKeysStay(row)
		}
	}
	if together := c.bigkeysTogether(&step, explained); together != nil {
		step, explained = *together, nil
	}
	if hidden := c.hiddenKeys(); hidden != nil && hidden.Bytes >= step.Bytes/2 {
		step, explained = *hidden, nil
	}
	step.Cause, step.Share = true, nil
	if step.Bytes > 0 {
		step.Share = new(min(1, float64(step.Bytes)/float64(c.pressure.Used)))
	}
	return &step, explained
}

// hiddenKeys describes what an unfinished deletion of our own holds; nil if nothing.
func (c *causeSearch) hiddenKeys() *render.Step {
	r := c.report
	if r.Memory == nil || r.Memory.Big.Tombstones.Keys == 0 || r.Memory.Big.Tombstones.Bytes == nil {
		return nil
	}
	left, resume := r.Memory.Big.Tombstones, r.ResumeLine()
	return &render.Step{
		Rule: audit.NearLimitRule, Severity: rule.High, Bytes: *left.Bytes / int64(len(r.Sources)),
		Message: fmt.Sprintf("An unfinished deletion left %s (%s).", wording.Plural(left.Keys, "hidden key"), keyspace.FormatSize(*left.Bytes)),
		When:    "If that run has stopped, finish it:", Command: resume, NamelessCommand: resume,
	}
}

// largestFinding looks in the baseline too: an accepted problem fills memory all the same.
func (c *causeSearch) largestFinding() (largest *rule.Finding, bytes int64) {
	var heaviest int64
	for _, f := range rule.PointersTo(c.report.Result.Findings) {
		if !c.report.Result.RuleOf(f).HoldsMemory || !c.pressure.Feels(f) {
			continue
		}
		held := c.bytesOnNode(f)
		weight := held
		if f.Rule == keydesign.BigkeyRule {
			weight /= 2 // any other rule on the same keys says why they stay
		}
		if weight > heaviest {
			largest, bytes, heaviest = f, held, weight
		}
	}
	return largest, bytes
}

func (c *causeSearch) bytesOnNode(f *rule.Finding) int64 {
	if len(f.Examples) == 0 {
		return f.Bytes
	}
	key, row := c.bigkeyOf(f), c.rows[f.Pattern]
	bytes := float64(f.Bytes)
	switch {
	case len(c.report.Sources) == 1:
	case row != nil && row.Weight() > 0:
		bytes *= min(1, float64(c.node.bytes[row.Pattern])*c.sampleScale()/float64(row.Weight()))
	case key == nil:
		bytes /= float64(len(c.report.Sources))
	default:
		bytes = (bytes - float64(key.Bytes)) / float64(len(c.report.Sources))
		if key.Shard == c.node.shard {
			bytes += float64(key.Bytes)
		}
	}
	if f.Count == 1 {
		return int64(bytes) // one key stands for no others
	}
	return int64(bytes * c.keyScale)
}

// largestPart describes the largest pattern, or the largest part that is not keys, with no rule to explain it.
func (c *causeSearch) largestPart() render.Step {
	r := c.report
	step := render.Step{Rule: audit.NearLimitRule, Severity: rule.Info, Command: "redisops memory " + r.Target.String()}
	step.NamelessCommand = step.Command
	if i := slices.IndexFunc(r.Result.Findings, func(f rule.Finding) bool { return f.Rule == step.Rule }); i >= 0 {
		step.Severity = r.Result.Findings[i].Severity
	}
	var part *bigkey.Part
	if shard := c.node.shard; c.sawAll {
		part = bigkey.LargestPart([]*keyspace.Shard{shard}, new(int64(float64(shard.Bytes)*c.keyScale)))
	}
	switch {
	case part == nil:
		step.Message = "It is not known what holds the memory, because not all keys were read and measured."
		step.Fix = "Check all keys in all databases, or a recent dump."
	case part.Name != bigkey.PartKeys:
		step.Bytes, step.Message = part.Bytes, fmt.Sprintf("The largest part of the memory is not keys, but %s (%s).", part.Label(), keyspace.FormatSize(part.Bytes))
		step.Fix = "Deleting keys will not free it. Raise maxmemory if the machine has the RAM."
		if part.Name == bigkey.PartUnexplained && c.node.suspect != nil {
			c.nameSuspect(&step)
		}
	default:
		row := slices.MaxFunc(r.Memory.Patterns, func(a, b bigkey.PatternRow) int {
			return cmp.Compare(c.node.bytes[a.Pattern], c.node.bytes[b.Pattern])
		})
		step.Pattern, step.Bytes = row.Pattern, int64(float64(c.node.bytes[row.Pattern])*c.keyScale)
		step.Message = fmt.Sprintf("This is the largest pattern, with %s (%s). %s",
			wording.Plural(row.Keys, "key"), keyspace.FormatSize(row.Weight()), whyKeysStay(&row))
		step.Fix = "Write fewer or smaller keys, keep them for a shorter time, or add memory."
		if !row.Other {
			step.Command = r.PatternCommand("bigkeys", row.Pattern)
		}
	}
	return step
}

func (c *causeSearch) nameSuspect(step *render.Step) {
	holder := rule.Holder{Client: c.node.suspect}
	step.Holders = []rule.Holder{holder}
	step.Message += " It may be large messages that a subscriber has not read, which Valkey does not count fully. The slowest is " +
		holder.String() + "."
	step.Fix, step.When = "Make the subscriber read faster.", "If it is stuck, close its connection. It loses the messages that it has not read:"
	step.Command, step.Node = c.node.suspect.KillCommand(), c.pressure.Node
}

func whyKeysStay(row *bigkey.PatternRow) string {
	switch share := row.NoTTLShare; {
	case share == nil:
		return "The TTLs could not be read."
	case row.Keys == 1 && *share == 1:
		return "It has no TTL."
	case row.Keys == 1:
		return "It stays until its TTL ends."
	case *share == 0:
		return "All keys of this pattern have a TTL, and stay until it ends."
	case *share == 1:
		return "No key of this pattern has a TTL."
	default:
		return wording.Percent(*share) + " of this pattern's keys have no TTL."
	}
}
