// Package audit judges a deployment's risks of eviction, data loss, blocking,
// replication failure and exposure.
//
// Start at [Judge], a pure function of server facts and keyspace totals; an
// [Observer] gathers the totals. [Rules] lists the catalogue. A rule reads its
// inputs through a view (view.go), which turns a missing input into a skipped
// rule. Package conf reads the facts that are in files.
package audit

import (
	"cmp"
	"fmt"
	"slices"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// Workload says what losing a key would mean. The zero value is judged as a
// store, the safe side; it is never inferred from the settings under audit.
type Workload string

// The workloads.
const (
	// Cache holds only what can be rebuilt.
	Cache Workload = "cache"
	// Store holds the only copy of something: sessions, queues, locks, counters.
	Store Workload = "store"
)

// Input is all that an audit goes by.
type Input struct {
	// Nodes are servers, Sentinels and files. It may be empty if there is Data.
	Nodes []*serverinfo.Node
	// Conf is the file that one of the nodes would restart with; nil if not given.
	Conf *serverinfo.Node
	// Data is nil unless the keys were read.
	Data     *Data
	Workload Workload
	// RAM, in bytes, and Cores are those of each node; 0 if not given.
	RAM   int64
	Cores int
}

// deployment is an Input, with its nodes sorted by kind.
type deployment struct {
	Input
	servers, sentinels []*serverinfo.Node
}

// Judge answers the two questions, and applies every rule.
func Judge(input Input) (*Answers, rule.Result) {
	d := newDeployment(input)
	result := d.judge()
	section := d.answers()
	section.Workload = cmp.Or(input.Workload, Store)
	section.WorkloadAssumed = input.Workload == ""
	if section.WorkloadAssumed {
		input.Workload = Cache
		forCache := newDeployment(input).judge()
		section.ForCache = regrades(result, forCache)
		keepCommonSteps(result, forCache)
	}
	return section, result
}

func newDeployment(input Input) *deployment {
	d := &deployment{Input: input}
	for _, node := range input.Nodes {
		if node.Sentinel {
			d.sentinels = append(d.sentinels, node)
		} else {
			d.servers = append(d.servers, node)
		}
	}
	if len(d.servers) == 0 {
		d.servers = []*serverinfo.Node{cmp.Or(input.Conf, new(serverinfo.Node))}
		d.Conf = nil
	}
	d.useLimits(d.Conf)
	return d
}

// of returns a new view of one node.
func (d *deployment) of(node *serverinfo.Node) *view {
	return &view{deployment: d.around(node), node: node}
}

// confOwner is the server that Conf belongs to: the only one on the file's port,
// or else the one that the user named.
func (d *deployment) confOwner() *serverinfo.Node {
	port := d.Conf.Settings["port"]
	onPort := slices.DeleteFunc(slices.Clone(d.servers), func(node *serverinfo.Node) bool {
		return port.Default || node.Info["tcp_port"] != port.Value
	})
	if len(onPort) == 1 {
		return onPort[0]
	}
	return d.servers[max(0, slices.IndexFunc(d.servers, func(node *serverinfo.Node) bool { return node.Named }))]
}

func (d *deployment) judge() rule.Result {
	checks := catalogue()
	var views []*view
	for i := range checks {
		for _, node := range d.subjects(&checks[i]) {
			views = append(views, d.apply(&checks[i], node))
		}
	}
	if d.Conf != nil {
		views = append(views, d.afterRestart(checks, views)...)
	}
	return merge(checks, views)
}

// subjects are the nodes that a rule is applied to.
func (d *deployment) subjects(c *check) []*serverinfo.Node {
	switch {
	case c.scope == wholeDeployment && d.servers[0].Container == nil:
		return d.servers[:1]
	case c.scope == eachSentinel && len(d.sentinels) > 0:
		return d.sentinels
	case c.scope == eachFile && d.Conf != nil:
		return []*serverinfo.Node{d.Conf}
	}
	return d.servers
}

func (d *deployment) apply(c *check, node *serverinfo.Node) *view {
	v := d.of(node)
	v.check = c
	v.part(func() {
		switch {
		case c.scope == eachSentinel && !node.Sentinel:
			v.needs("needs a Sentinel group: sentinel://host:port/master-name")
		case c.scope == eachFile && node.Origin != serverinfo.OriginConf:
			v.needs("needs a redis.conf, as the target or with --conf")
		default:
			c.judge(v)
		}
		if c.scope == eachFile {
			v.leftOpen(serverinfo.UnknownLines)
		}
		if v.readData && (d.Data.partial || d.Data.sampled()) {
			v.needs("only part of the keys was read")
		}
	})
	v.nameContainer()
	return v
}

// afterRestart judges the file as the server that it would become, and keeps the
// findings that the running server does not have.
func (d *deployment) afterRestart(checks []check, running []*view) []*view {
	owner := d.confOwner()
	now := map[string]*view{}
	for _, v := range running {
		if v.node == owner {
			now[v.check.ID] = v
		}
	}
	var views []*view
	for i := range checks {
		c := &checks[i]
		if c.scope != eachServer || slices.ContainsFunc(c.hiddenBy, func(id string) bool { return len(now[id].findings) > 0 }) {
			continue
		}
		v := d.apply(c, d.Conf)
		v.skipped = nil
		v.findings = slices.DeleteFunc(v.findings, func(later reported) bool {
			return slices.ContainsFunc(now[c.ID].findings, func(f reported) bool {
				return f.Subject == later.Subject && f.Severity >= later.Severity
			})
		})
		for i := range v.findings {
			f := &v.findings[i]
			f.Message = fmt.Sprintf("After a restart with %s: %s", spell(d.Conf.Name), f.Message)
			if len(now[c.ID].findings)+len(now[c.ID].skipped) == 0 {
				f.Fix, f.Commands = "The running server does not have this problem: write its values into the file.", nil
			}
		}
		views = append(views, v)
	}
	return views
}

// keepCommonSteps takes from the findings for an assumed store each fix that a
// cache would not get as well.
func keepCommonSteps(store, cache rule.Result) {
	for i := range store.Findings {
		f := &store.Findings[i]
		isSame := func(other rule.Finding) bool { return other.Rule == f.Rule && slices.Equal(other.Commands, f.Commands) }
		if len(f.Commands) > 0 && !slices.ContainsFunc(cache.Findings, isSame) {
			f.Commands = say("The right steps depend on what this server holds. To see them, add --workload store, or --workload cache.")
		}
	}
}

// regrades lists the rules whose worst finding is graded differently for a cache.
func regrades(store, cache rule.Result) []Regrade {
	worst := func(result rule.Result, id string) (severity rule.Severity) {
		for _, f := range result.Findings {
			if f.Rule == id {
				severity = max(severity, f.Severity)
			}
		}
		return severity
	}
	var changes []Regrade
	for _, f := range slices.Concat(store.Findings, cache.Findings) {
		change := Regrade{Rule: f.Rule, Store: worst(store, f.Rule), Cache: worst(cache, f.Rule)}
		if change.Store != change.Cache && !slices.Contains(changes, change) {
			changes = append(changes, change)
		}
	}
	return changes
}
