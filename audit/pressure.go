package audit

import (
	"slices"

	"redisops/internal/rule"
)

// NearLimitRule is the id of the rule on memory that is nearly full.
const NearLimitRule = "memory-near-limit"

const fragmented = "fragmentation-high"

// Pressure describes the node that is shortest of memory.
type Pressure struct {
	Node  string        `json:"node"`
	State PressureState `json:"state"`
	// Used is used_memory and Limit is maxmemory. Under [NearRAM] they are the resident memory and the RAM.
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
	// counted says that the memory which counts against maxmemory is near it by itself.
	counted bool
}

// PressureState says what a node does for lack of memory.
type PressureState string

// The states.
const (
	// NearRAM is for a node whose process is nearer to the size of RAM than to any maxmemory.
	NearRAM   PressureState = "near_ram"
	NearLimit PressureState = "near_limit"
	Evicting  PressureState = "evicting"
	Refusing  PressureState = "refusing_writes"
)

// Fill is the share of the limit that is in use.
func (p *Pressure) Fill() float64 { return float64(p.Used) / float64(p.Limit) }

// Feels reports whether the memory of a finding adds to the pressure.
func (p *Pressure) Feels(f *rule.Finding) bool {
	switch {
	case len(f.Nodes) > 0 && !slices.Contains(f.Nodes, p.Node):
		return false
	case f.Rule == fragmented:
		return p.State == NearRAM
	case f.Rule == replicaBuffers:
		return !p.counted
	}
	return true
}

// PressureOn is [Answers.Pressure]. Which node that is does not depend on the input's Data.
func PressureOn(input Input) *Pressure { return newDeployment(input).pressure() }

// pressure goes by the primaries: a replica ignores its limit, and holds what its primary does.
func (d *deployment) pressure() (worst *Pressure) {
	for _, node := range d.servers {
		v := d.of(node)
		if v.primary() != nil {
			continue
		}
		if p := v.pressure(); p != nil && (worst == nil || p.Fill() > worst.Fill()) {
			worst = p
		}
	}
	return worst
}

func (v *view) pressure() *Pressure {
	p := &Pressure{Node: v.node.Name}
	nearsLimit := func() bool {
		p.Used, p.Limit, p.counted = v.counter("used_memory"), v.limit(), v.fill() >= nearlyFull
		return p.Limit > 0 && p.Fill() >= nearlyFull && !v.limitTooSmall()
	}
	nearsRAM := func() bool {
		p.Used, p.Limit = v.counter("used_memory_rss"), v.ram()
		return p.Fill() >= nearlyFull
	}
	refused, _ := v.node.Info.Items("errorstat_OOM").Int("count")
	evicted, _ := v.node.Info.Int("evicted_keys")
	switch {
	case !v.surely(nearsLimit):
		p.State = NearRAM
		if !v.surely(nearsRAM) {
			return nil
		}
	case !p.counted || v.isReplica():
		p.State = NearLimit
	case v.fill() >= almostFull && (!v.evicting() || v.littleToEvict()) && (refused > 0 || v.fill() > 1):
		p.State = Refusing
	case v.fill() >= almostFull && v.evicting() && evicted > 0:
		p.State = Evicting
	default:
		p.State = NearLimit
	}
	return p
}
