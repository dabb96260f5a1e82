package run

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/trend"
)

const (
	// trackedPatterns of the largest are followed through a history, and chartedPatterns of them drawn.
	trackedPatterns, chartedPatterns = 40, 7
	listedGrowing                    = 3
	// Beyond farDays, growth counts as none.
	farDays = 3650
	// A server is full from atLimit of maxmemory; an evicting cache hovers a little lower.
	atLimit, cacheAtLimit = 0.99, 0.9
	// A shard other than the fullest needs runs on this many days, or one of many would raise an alarm by chance.
	otherShardDays = 7
)

// shardsOf returns a report's sources. A dump gets the limit and the policy of the member's redis.conf.
func (m *Member) shardsOf(r *render.Report) []*keyspace.Shard {
	shards := withPredictions(r.Sources)
	if m.Options.Conf == "" || r.Failed {
		return shards
	}
	node, err := conf.Read(m.Options.Conf, m.confOptions(m.Options.Facts))
	if err != nil { // the check has said why
		return shards
	}
	limit, isKnown := node.Settings.Int("maxmemory")
	for i, shard := range shards {
		if isKnown && shard.Memory != nil && shard.Memory.Limit == nil {
			shards[i] = new(*shard)
			shards[i].Memory = &keyspace.MemoryUsage{Used: shard.Memory.Used, Limit: &limit, Policy: node.Settings["maxmemory-policy"].Value}
		}
	}
	return shards
}

// withPredictions lets the predicted used_memory stand in for a dump that records none.
func withPredictions(sources []*keyspace.Shard) []*keyspace.Shard {
	shards := slices.Clone(sources)
	for i, shard := range shards {
		if shard.Memory == nil && shard.Fit != nil {
			shards[i] = new(*shard)
			shards[i].Memory = &keyspace.MemoryUsage{Used: shard.Fit.Used}
		}
	}
	return shards
}

// totalMemory sums shards. A sum is nil if any part of it is unknown, and the limit is 0 if any shard has none.
func totalMemory(shards []*keyspace.Shard) (used, limit *int64) {
	if len(shards) == 0 {
		return nil, nil
	}
	used, limit = new(int64), new(int64)
	unlimited := false
	for _, shard := range shards {
		if shard.Memory == nil {
			return nil, nil
		}
		*used += shard.Memory.Used
		if own := shard.Memory.Limit; own == nil || limit == nil {
			limit = nil
		} else {
			*limit, unlimited = *limit+*own, unlimited || *own == 0
		}
	}
	if unlimited {
		limit = new(int64)
	}
	return used, limit
}

// past gathers a deployment's runs, and keeps little of each.
type past struct {
	// until is the time of the data just checked; later runs say nothing about it. It is zero if the check failed.
	until     time.Time
	selection string
	// patterns are those of the latest run that has any, the largest first.
	patterns []string
	runs     []pastRun
}

type pastRun struct {
	time time.Time
	// used sums shards, which has each one's used_memory; it is nil if one is missing.
	used   *int64
	shards map[string]int64
	// bytes has the memory of each tracked pattern, and then of all other keys; nil if unknown.
	bytes []int64
}

func newPast(r *render.Report) *past {
	if r.Failed {
		return &past{selection: r.Selection.String()}
	}
	return &past{until: r.DataTime(), selection: r.Selection.String()}
}

func (p *past) add(run *render.Run) {
	kept := pastRun{time: run.DataTime(), shards: map[string]int64{}}
	if !p.until.IsZero() && kept.time.After(p.until) || len(run.Sources) == 0 {
		return
	}
	shards := withPredictions(run.Sources)
	kept.used, _ = totalMemory(shards)
	for _, shard := range shards {
		if shard.Memory != nil {
			kept.shards[shard.Name] = shard.Memory.Used
		}
	}
	unsized := slices.ContainsFunc(run.Patterns, func(row render.PatternBytes) bool { return row.Bytes == nil })
	if run.Complete && !run.Redacted && !unsized && run.Selection.String() == p.selection {
		kept.bytes = p.bytesByPattern(run.Patterns)
	}
	p.runs = append(p.runs, kept)
}

// bytesByPattern sorts a run's rows under the tracked patterns, also where that run spelled a family in another way.
func (p *past) bytesByPattern(rows []render.PatternBytes) []int64 {
	texts := make([]string, len(rows))
	for i, row := range rows {
		texts[i] = row.Pattern
	}
	if p.patterns == nil {
		p.patterns = slices.DeleteFunc(append([]string{}, texts...), func(text string) bool { return text == pattern.Other })
	}
	tracked := p.tracked()
	var common map[string]string
	if slices.ContainsFunc(tracked, func(text string) bool { return !slices.Contains(texts, text) }) {
		common = pattern.Common(p.patterns, texts)
	}
	bytes := make([]int64, len(tracked)+1)
	for _, row := range rows {
		i := slices.Index(tracked, row.Pattern)
		if i < 0 && common != nil {
			i = slices.IndexFunc(tracked, func(text string) bool { return common[text] == common[row.Pattern] })
		}
		if i < 0 {
			i = len(tracked)
		}
		bytes[i] += *row.Bytes
	}
	return bytes
}

func (p *past) tracked() []string { return p.patterns[:min(len(p.patterns), trackedPatterns)] }

// trendOf follows one figure through the runs that have it.
func (p *past) trendOf(figure func(pastRun) (int64, bool)) trend.Trend {
	var points []trend.Point
	for _, run := range p.runs {
		if bytes, isKnown := figure(run); isKnown {
			points = append(points, trend.Point{Time: run.time, Bytes: bytes})
		}
	}
	return trend.Of(points)
}

// section ends the gathering. Shards are those of the run just made.
func (p *past) section(shards []*keyspace.Shard, workload audit.Workload) *render.History {
	slices.Reverse(p.runs) // so that the later of two runs on the same data stays later
	slices.SortStableFunc(p.runs, func(a, b pastRun) int { return a.time.Compare(b.time) })
	h := &render.History{Forecast: p.forecast(shards, workload), InFleet: true}
	if h.Reason != render.MemoryUnknown {
		h.Growing = p.growingPatterns()
	}
	if _, limit := totalMemory(shards); limit != nil {
		h.Limit = *limit
	}
	h.Patterns = slices.Clone(p.patterns[:min(len(p.patterns), chartedPatterns)])
	for _, run := range p.runs {
		point := render.HistoryPoint{Time: run.time, Used: run.used}
		if run.bytes != nil {
			point.Bytes = make([]int64, len(h.Patterns)+1)
			for i, bytes := range run.bytes {
				point.Bytes[min(i, len(h.Patterns))] += bytes
			}
		}
		h.Points = append(h.Points, point)
	}
	return h
}

func (p *past) growingPatterns() (growing []render.PatternGrowth) {
	for i, text := range p.tracked() {
		t := p.trendOf(func(run pastRun) (int64, bool) {
			if run.bytes == nil {
				return 0, false
			}
			return run.bytes[i], true
		})
		if t.Outcome == trend.Growing && t.PerDay >= 1 {
			growing = append(growing, render.PatternGrowth{Pattern: text, PerDay: int64(t.PerDay)})
		}
	}
	slices.SortStableFunc(growing, func(a, b render.PatternGrowth) int { return cmp.Compare(b.PerDay, a.PerDay) })
	return growing[:min(len(growing), listedGrowing)]
}

// forecast is that of the fullest shard, unless another will be full before it.
func (p *past) forecast(shards []*keyspace.Shard, workload audit.Workload) render.Forecast {
	measured := slices.DeleteFunc(slices.Clone(shards), func(shard *keyspace.Shard) bool { return shard.Memory == nil })
	if len(measured) == 0 {
		return render.Forecast{Reason: render.MemoryUnknown}
	}
	fullest, _ := keyspace.Fullest(measured)
	if fullest == nil {
		fullest = slices.MaxFunc(measured, func(a, b *keyspace.Shard) int { return cmp.Compare(a.Memory.Used, b.Memory.Used) })
	}
	soonest := forecastShard(fullest, workload, p.trendOf(func(run pastRun) (int64, bool) {
		// A failover changes a shard's address, and a dump's name may hold its date.
		if bytes, found := run.shards[fullest.Name]; found || run.used == nil {
			return bytes, found
		}
		return slices.Max(slices.Collect(maps.Values(run.shards))), true
	}))
	for _, shard := range measured {
		if shard == fullest {
			continue
		}
		t := p.trendOf(func(run pastRun) (int64, bool) {
			bytes, found := run.shards[shard.Name]
			return bytes, found
		})
		if f := forecastShard(shard, workload, t); t.Days >= otherShardDays && f.Days != nil && (soonest.Days == nil || *f.Days < *soonest.Days) {
			soonest = f
		}
	}
	if len(shards) == 1 {
		soonest.Shard = ""
	}
	return soonest
}

func forecastShard(shard *keyspace.Shard, workload audit.Workload, t trend.Trend) render.Forecast {
	f, memory := render.Forecast{Shard: shard.Name}, shard.Memory
	if t.Outcome == trend.Growing {
		f.PerDay = new(int64(t.PerDay))
	}
	if memory.Limit == nil {
		f.Reason = render.LimitUnknown
		return f
	}
	limit, used := float64(*memory.Limit), float64(memory.Used)
	isCache := workload == audit.Cache && memory.Policy != "noeviction" || workload == "" && strings.HasPrefix(memory.Policy, "allkeys-")
	switch {
	case limit == 0:
		f.Reason = render.NoLimit
	case isCache && used >= cacheAtLimit*limit:
		f.Reason = render.FullCache
	case t.Outcome == trend.TooShort:
		f.Reason = render.TooFewRuns
	case used >= atLimit*limit:
		f.Days = new(0.0)
	case t.Outcome == trend.Refilling:
		f.Reason = render.Refilling
	case t.Outcome == trend.Flat || limit-t.Level > farDays*t.PerDay:
		f.Reason, f.PerDay = render.NoGrowth, nil
	default:
		f.Days = new(max(0.1, math.Round(10*(limit-t.Level)/t.PerDay)/10))
	}
	return f
}
