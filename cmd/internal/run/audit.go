package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"redisops/audit"
	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/facts"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

// Facts say what the audit's rules go by, besides the targets and the policy's workload.
type Facts struct {
	// Conf is the redis.conf, Compose file or manifest that the server would restart with.
	Conf string
	// ACLFile and StartDir are as in [conf.Options].
	ACLFile, StartDir string
	// RAM, in bytes, and Cores are those of each node; 0 if not known.
	RAM, Cores int64
	// Resample reads INFO again after this long.
	Resample time.Duration
}

// Audit judges the risks in the settings of servers and files. The rules that need
// keys take them from dumps among the sources, or with scanServers from the servers.
func Audit(ctx context.Context, q Request, given Facts, scanServers bool) (*render.Report, error) {
	return q.run(ctx, "audit", func(j *job) error {
		targets, sources, err := j.partTargets(scanServers)
		if err != nil {
			return err
		}
		if selection := j.report.Selection; len(sources) == 0 && !selection.IsZero() {
			return errors.New(selection.Flags()[0] + " selects keys, but none are read: add --scan or a dump")
		}
		if err := j.open(sources); err != nil {
			return err
		}
		a, err := j.beginAudit(given, targets)
		if err == nil && len(sources) > 0 {
			err = a.readKeys(scanServers)
		}
		if err == nil {
			j.addFindings(a.judge())
		}
		return err
	})
}

// partTargets parts the targets, which have facts, from the sources of keys.
func (j *job) partTargets(scanServers bool) (targets, sources []string, err error) {
	var servers []string
	for _, arg := range j.Sources {
		switch {
		case IsServer(arg):
			targets = append(targets, arg)
			servers = append(servers, arg)
		case j.isDump(arg):
			sources = append(sources, arg)
		default:
			targets = append(targets, arg)
		}
	}
	switch {
	case !scanServers:
		return targets, sources, nil
	case len(sources) > 0:
		return nil, nil, errors.New("--scan and a dump would count the keys twice: keep one of them (--snapshot counts as --scan)")
	case len(servers) == 0:
		return nil, nil, errors.New("--scan needs a server: to audit a file with its keys, give a dump beside it")
	}
	return targets, servers, nil
}

// auditJob is an audit under way. Its steps are beginAudit; if keys are read, a walk
// with its observer, perhaps lookAgain, and useKeys; and last judge.
type auditJob struct {
	*job
	input       audit.Input
	observer    *audit.Observer
	deployments []*conn.Deployment
}

func (a *auditJob) readKeys(fromServers bool) error {
	summary, err := a.walk(a.newMiner().Observer(a.observer))
	switch {
	case err == nil:
		if fromServers {
			a.lookAgain()
		}
		a.useKeys(summary)
	case fromServers && a.ctx.Err() == nil:
		// A server that is loading, or denies SCAN, can still be checked by its settings.
		a.withoutKeys(err)
		a.report.Notes = append(a.report.Notes, "The keys could not be read: "+HidePasswords(err.Error(), a.Sources))
	default:
		return err
	}
	return nil
}

// beginAudit reads the facts of servers and files. It must come before the walk,
// because a scan raises the counters that rules read.
func (j *job) beginAudit(given Facts, targets []string) (*auditJob, error) {
	a := &auditJob{job: j, input: audit.Input{Workload: j.Policy.Workload, RAM: given.RAM, Cores: int(given.Cores)}}
	options := j.confOptions(given)

	servers, paths := partServers(targets)
	var failures []error
	for _, server := range servers {
		failures = append(failures, a.addServer(server)...)
	}
	if err := a.addFiles(paths, options); err != nil {
		return nil, err
	}
	if len(failures) > 0 && len(a.input.Nodes) == 0 {
		return nil, errors.Join(failures...)
	}
	if err := a.addConf(given.Conf, options); err != nil {
		return nil, err
	}
	for _, failure := range append(failures, a.resample(given.Resample)...) {
		j.report.AddGap("not audited: " + HidePasswords(failure.Error(), targets))
	}
	a.sizeDumpsAsAudited()
	a.observer = audit.NewObserver(a.input.Nodes)
	return a, nil
}

// addServer returns an error for each node that does not answer.
func (a *auditJob) addServer(target string) []error {
	deployment, err := a.connect(target)
	if err != nil {
		return []error{err}
	}
	nodes, failures := facts.Read(a.ctx, deployment)
	a.deployments = append(a.deployments, deployment)
	for _, node := range nodes {
		// Each node of a cluster leads to all the others.
		if !slices.ContainsFunc(a.input.Nodes, node.IsSameServer) {
			a.input.Nodes = append(a.input.Nodes, node)
		}
	}
	return failures
}

func (a *auditJob) resample(after time.Duration) (failures []error) {
	if after <= 0 || len(a.deployments) == 0 {
		return nil
	}
	select {
	case <-time.After(after):
	case <-a.ctx.Done(): // each node then gives that as its failure
	}
	for _, deployment := range a.deployments {
		for _, failure := range facts.Resample(a.ctx, deployment, a.input.Nodes) {
			failures = append(failures, fmt.Errorf("the second sample of %w", failure))
		}
	}
	return failures
}

// lookAgain asks the servers about the few keys that the observer wants more of. A snapshot has told all.
func (a *auditJob) lookAgain() {
	if a.Servers.Snapshot {
		return
	}
	a.observer.LookAgain(func(keys []keyspace.Key, field keyspace.Fields) []keyspace.Key {
		for _, deployment := range a.deployments {
			keys = live.Remeasure(a.ctx, deployment, keys, field, a.Servers.MaxLoad)
		}
		return keys
	})
}

// useKeys takes what the observer saw in the walk.
func (a *auditJob) useKeys(summary *keyspace.Summary) {
	narrowed := !a.report.Selection.IsZero()
	// A URL that ends in /0 leaves nothing out of a server that uses no other database.
	if only := a.pass.Filter.DB; only != nil {
		for _, node := range a.input.Nodes {
			isOther := func(db serverinfo.Database) bool { return db.Index != *only }
			narrowed = narrowed || node.Info == nil || slices.ContainsFunc(node.Info.Databases(), isOther)
		}
	}
	a.input.Data = a.observer.Data(summary, narrowed)
}

// shareMemoryReading gives the shards the used_memory that the rules go by. It was
// read before the scan added to it, and a report must have one figure for it.
func (a *auditJob) shareMemoryReading(summary *keyspace.Summary) {
	for _, node := range a.input.Nodes {
		used, known := node.Info.Int("used_memory")
		for _, shard := range summary.Shards {
			if known && shard.Kind == keyspace.KindServer && shard.Name == node.Name && shard.Memory != nil {
				shard.Memory.Used = used
			}
		}
	}
}

func (a *auditJob) withoutKeys(why error) { a.input.Data = audit.UnreadData(why) }

// judge puts the answers and notes in the report, and returns the findings.
func (a *auditJob) judge() (result rule.Result) {
	r := a.report
	answers, result := audit.Judge(a.input)
	r.Audit = &render.Audit{Answers: *answers}
	for _, node := range append(slices.Clone(a.input.Nodes), a.input.Conf) {
		if node != nil {
			for _, note := range node.Notes {
				if !strings.Contains(note, node.Name) {
					note = node.Name + ": " + note
				}
				r.Notes = append(r.Notes, note)
			}
		}
	}
	return result
}

// isDump tells a dump from a text file.
func (j *job) isDump(path string) bool {
	if path == rdbparse.StandardInput {
		return rdbparse.HasSignature(peek(&j.Stdin, rdbparse.SignatureBytes))
	}
	return rdbparse.IsDump(path)
}
