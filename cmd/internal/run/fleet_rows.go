package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// recentRuns are those of a sparkline.
const recentRuns = 30

func (m *Member) rewordAdvice(r *render.Report) {
	for _, messages := range [][]string{r.Gaps, r.Notes, r.Warnings} {
		for i := range messages {
			messages[i] = m.Reword(messages[i])
		}
	}
	if r.Result != nil {
		for i := range r.Result.Skipped {
			skipped := &r.Result.Skipped[i]
			skipped.Reason, skipped.Needs = m.Reword(skipped.Reason), m.Reword(skipped.Needs)
		}
	}
}

// rowOf sums up a report that has its history. It keeps nothing large of it alive.
func (m *Member) rowOf(r *render.Report, shards []*keyspace.Shard) *render.Deployment {
	row := &render.Deployment{
		Name: m.Name, Owner: m.Owner, Verdict: r.Verdict, Checked: r.Started, Seconds: r.Seconds, Sampled: r.Sampled, Forecast: r.History.Forecast,
	}
	if len(r.Gaps) > 0 {
		row.Problem = strings.ReplaceAll(r.Gaps[0], "\n", "; ")
	}
	for _, point := range r.History.Points[max(0, len(r.History.Points)-recentRuns):] {
		if point.Used != nil {
			row.Recent = append(row.Recent, *point.Used)
		}
	}
	if r.Failed {
		return row
	}
	row.DataTime, row.Warnings = r.DataTime(), r.Warnings
	row.Used, row.Limit = totalMemory(shards)
	if fullest, share := keyspace.Fullest(shards); fullest != nil {
		row.Fullness = &share
	}
	fresh, _ := r.Result.Split()
	row.NewFindings, row.Findings, row.SkippedRules = new(int64(len(fresh))), r.Result.CountByRule(), len(r.Result.Skipped)
	row.Ungated = r.FailOn == rule.Never
	slices.SortStableFunc(row.Findings, func(a, b render.RuleCount) int { return cmp.Compare(b.Severity, a.Severity) })
	if len(r.Check.FirstSteps) > 0 {
		row.FirstStep = new(r.Check.FirstSteps[0])
	}
	row.Servers, row.Owners = serversOf(r), m.ownersOf(r)
	return row
}

func serversOf(r *render.Report) (servers []string) {
	for _, shard := range r.Sources {
		if shard.Server.Known() {
			servers = append(servers, shard.Server.String())
		}
	}
	for _, node := range r.Audit.Nodes {
		if node.Kind == string(serverinfo.OriginLive) && node.Server != "" { // a file's version is only assumed
			servers = append(servers, node.Server)
		}
	}
	slices.Sort(servers)
	return slices.Compact(servers)
}

// ownersOf gives the member's owner the keys that the policy gives to nobody.
func (m *Member) ownersOf(r *render.Report) (owners []render.OwnerMemory) {
	if r.Memory == nil || r.Memory.Total.Bytes == nil {
		return nil
	}
	if r.Memory.Owners == nil {
		return []render.OwnerMemory{{Owner: m.Owner, Bytes: *r.Memory.Total.Bytes}}
	}
	for _, row := range r.Memory.Owners {
		owners = append(owners, render.OwnerMemory{Owner: cmp.Or(row.Owner, m.Owner), Bytes: row.Weight()})
	}
	return owners
}

// sumUpFleet gives a report its section, its verdict and its remarks.
func sumUpFleet(r *render.Report, rows []render.Deployment) {
	slices.SortStableFunc(rows, worstFirst)
	r.Fleet = &render.Fleet{Deployments: rows, Shared: sharedFindings(rows), Versions: versions(rows), Owners: owners(rows)}
	var unchecked []string
	fails := false
	for _, row := range rows {
		if row.Problem != "" {
			unchecked = append(unchecked, row.Name)
		}
		fails = fails || row.Verdict == render.VerdictFail
		r.Notes = slices.Concat(r.Notes, row.Damaged, row.Warnings)
	}
	if len(unchecked) > 0 {
		const most = 10
		r.AddGap(fmt.Sprintf("%d of %s could not be checked in full: %s",
			len(unchecked), wording.Plural(int64(len(rows)), "deployment"), wording.Some(unchecked, most)))
	}
	r.Verdict = verdictOf(r.Complete, fails)
}

// worstFirst goes by the verdict. Within one, running out of memory comes before any finding.
func worstFirst(a, b render.Deployment) int {
	verdicts := []render.Verdict{render.VerdictError, render.VerdictPartial, render.VerdictFail, render.VerdictPass}
	urgency := func(d *render.Deployment) []float64 {
		soon, days, worst, fullness := math.Inf(1), math.Inf(1), rule.Severity(0), 0.0
		if d.Days != nil {
			days = *d.Days
		}
		if d.Soon() {
			soon = days
		}
		if i := slices.IndexFunc(d.Findings, func(f render.RuleCount) bool { return f.New > 0 }); i >= 0 {
			worst = d.Findings[i].Severity
		}
		if d.Fullness != nil {
			fullness = *d.Fullness
		}
		return []float64{float64(slices.Index(verdicts, d.Verdict)), soon, -float64(worst), days, -fullness}
	}
	return cmp.Or(slices.Compare(urgency(&a), urgency(&b)), cmp.Compare(a.Name, b.Name))
}

// entryOf returns the entry of a list that matches, after adding the fresh one if none does.
func entryOf[T any](list *[]T, fresh T, matches func(T) bool) *T {
	i := slices.IndexFunc(*list, matches)
	if i < 0 {
		i, *list = len(*list), append(*list, fresh)
	}
	return &(*list)[i]
}

func sharedFindings(rows []render.Deployment) []render.SharedFinding {
	shared := []render.SharedFinding{}
	for _, row := range rows {
		for _, f := range row.Findings {
			s := entryOf(&shared, render.SharedFinding{Rule: f.Rule}, func(s render.SharedFinding) bool { return s.Rule == f.Rule })
			s.Severity, s.Deployments = max(s.Severity, f.Severity), slices.Compact(append(s.Deployments, row.Name))
		}
	}
	topics := map[string]rule.Topic{}
	for i, s := range shared {
		about, _ := policy.FindRule(s.Rule) // an earlier release's rule may be gone
		shared[i].Title, topics[s.Rule] = about.Title, about.Topic
	}
	slices.SortFunc(shared, func(a, b render.SharedFinding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(topics[a.Rule], topics[b.Rule]),
			cmp.Compare(len(b.Deployments), len(a.Deployments)), cmp.Compare(a.Rule, b.Rule))
	})
	return shared
}

// versions are the oldest first, Redis before Valkey.
func versions(rows []render.Deployment) []render.Version {
	list := []render.Version{}
	for _, row := range rows {
		for _, server := range row.Servers {
			v := entryOf(&list, render.Version{Server: server}, func(v render.Version) bool { return v.Server == server })
			v.Deployments = append(v.Deployments, row.Name)
		}
	}
	slices.SortFunc(list, func(a, b render.Version) int {
		first, _ := serverinfo.ParseProduct(a.Server) // anything else goes first
		second, _ := serverinfo.ParseProduct(b.Server)
		if first.Valkey != second.Valkey {
			return cmp.Compare(a.Server, b.Server)
		}
		return slices.Compare(first.Version[:], second.Version[:])
	})
	return list
}

func owners(rows []render.Deployment) []render.OwnerMemory {
	list := []render.OwnerMemory{}
	for _, row := range rows {
		for _, part := range row.Owners {
			o := entryOf(&list, render.OwnerMemory{Owner: part.Owner}, func(o render.OwnerMemory) bool { return o.Owner == part.Owner })
			o.Bytes, o.Deployments = o.Bytes+part.Bytes, slices.Compact(append(o.Deployments, row.Name))
		}
	}
	slices.SortFunc(list, func(a, b render.OwnerMemory) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Owner, b.Owner))
	})
	return list
}
