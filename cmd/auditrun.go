package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"redisops/audit"
	"redisops/audit/conf"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/live/facts"
	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

// factFlags say what the audit's rules go by, besides the targets.
type factFlags struct {
	workload                string
	conf, aclFile, startDir string
	ram                     sizeValue
	cores                   countValue
	resample                time.Duration
}

func (f *factFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.workload, "workload", "", "the `kind` of data: cache (it can be rebuilt) or store (the only copy; assumed if not given)")
	flags.StringVar(&f.conf, "conf", "", "the redis.conf `file` that the server would restart with")
	flags.StringVar(&f.aclFile, "aclfile", "", "read this `file` in place of the ACL file that a redis.conf names")
	flags.StringVar(&f.startDir, "start-dir", "", "the `directory` that the server starts in, for relative paths in a redis.conf (default: the file's own)")
	flags.Var(&f.ram, "ram", "the memory of each node's machine or container, such as 8gb (default: what a live server reports of its host)")
	flags.Var(&f.cores, "cores", "the processor cores of each node")
	flags.DurationVar(&f.resample, "resample", 0, "read INFO again after this long, such as 10s, to see what is happening now")
}

// files are the inputs that the flags name.
func (f *factFlags) files() []string { return []string{f.conf, f.aclFile} }

// auditRun is an audit under way. Its steps are gather; if keys are read, a walk
// with its observer, perhaps lookAgain, and useKeys; and last judge.
type auditRun struct {
	scan        *scan
	input       audit.Input
	observer    *audit.Observer
	deployments []*conn.Deployment
}

// gather reads the facts of servers and files. It must come before the walk,
// because a scan raises the counters that rules read.
func (f *factFlags) gather(scan *scan, sources *sourceFlags, targets []string) (*auditRun, error) {
	workload := audit.Workload(strings.ToLower(f.workload))
	if !slices.Contains([]audit.Workload{"", audit.Cache, audit.Store}, workload) {
		return nil, fmt.Errorf("--workload %q is not known: use cache or store", f.workload)
	}
	run := &auditRun{scan: scan, input: audit.Input{Workload: workload, RAM: int64(f.ram), Cores: int(f.cores)}}
	options := conf.Options{Dir: f.startDir, ACLFile: f.aclFile, Stdin: scan.streams.in}
	if server := sources.dumps.options.Server; server != nil {
		options.Product = *server
	}

	var failures []error
	for _, target := range targets {
		if isServer(target) {
			failures = append(failures, run.addServer(&sources.servers, target)...)
		} else if err := run.addFile(target, options); err != nil {
			return nil, err
		}
	}
	if len(failures) > 0 && len(run.input.Nodes) == 0 {
		return nil, errors.Join(failures...)
	}
	if err := run.addConf(f.conf, options); err != nil {
		return nil, err
	}
	for _, failure := range append(failures, run.resample(f.resample)...) {
		scan.report.AddGap("not audited: " + hidePasswords(failure.Error(), targets))
	}
	run.observer = audit.NewObserver(run.input.Nodes)
	return run, nil
}

// addServer returns an error for each node that does not answer.
func (run *auditRun) addServer(servers *connection, target string) []error {
	deployment, err := servers.deployment(run.scan.ctx, run.scan.streams, target)
	if err != nil {
		return []error{err}
	}
	nodes, failures := facts.Read(run.scan.ctx, deployment)
	run.deployments = append(run.deployments, deployment)
	for _, node := range nodes {
		// Each node of a cluster leads to all the others.
		if !slices.ContainsFunc(run.input.Nodes, node.IsSameServer) {
			run.input.Nodes = append(run.input.Nodes, node)
		}
	}
	return failures
}

func (run *auditRun) addFile(path string, options conf.Options) error {
	node, err := run.readFile(path, options)
	if err != nil {
		return err
	}
	for _, other := range slices.Backward(run.input.Nodes) {
		if other.Absorb(node) {
			return nil
		}
	}
	run.input.Nodes = append(run.input.Nodes, node)
	return nil
}

func (run *auditRun) readFile(path string, options conf.Options) (*serverinfo.Node, error) {
	if path == "-" && run.scan.streams.inIsTerminal {
		return nil, errors.New("- reads from a pipe, but standard input is a terminal: try `redis-cli config get '*' | redisops audit -`")
	}
	return conf.Read(path, options)
}

// addConf reads --conf as the running server's version would.
func (run *auditRun) addConf(path string, options conf.Options) (err error) {
	isConf := func(node *serverinfo.Node) bool { return node.Origin == serverinfo.OriginConf }
	nodes := run.input.Nodes
	if i := slices.IndexFunc(nodes, isConf); i >= 0 && (path != "" || slices.ContainsFunc(nodes, func(node *serverinfo.Node) bool { return !isConf(node) })) {
		return fmt.Errorf("%s is a redis.conf, which need not be what a server runs with: audit it alone, or give it as --conf beside a server or its saved output", nodes[i].Name)
	}
	if path == "" {
		return nil
	}
	if len(nodes) > 0 {
		options.Product = cmp.Or(options.Product, nodes[0].Product)
	}
	if run.input.Conf, err = run.readFile(path, options); err == nil && !isConf(run.input.Conf) {
		err = fmt.Errorf("--conf %s is saved command output, not a redis.conf: give it as a target", path)
	}
	return err
}

func (run *auditRun) resample(after time.Duration) (failures []error) {
	if after <= 0 || len(run.deployments) == 0 {
		return nil
	}
	select {
	case <-time.After(after):
	case <-run.scan.ctx.Done(): // each node then gives that as its failure
	}
	for _, deployment := range run.deployments {
		for _, failure := range facts.Resample(run.scan.ctx, deployment, run.input.Nodes) {
			failures = append(failures, fmt.Errorf("the second sample of %w", failure))
		}
	}
	return failures
}

// lookAgain asks the servers about the few keys that the observer wants more of.
func (run *auditRun) lookAgain(maxLoad int) {
	run.observer.LookAgain(func(keys []keyspace.Key, field keyspace.Fields) []keyspace.Key {
		for _, deployment := range run.deployments {
			keys = live.Remeasure(run.scan.ctx, deployment, keys, field, maxLoad)
		}
		return keys
	})
}

// useKeys takes what the observer saw in the walk.
func (run *auditRun) useKeys(summary *keyspace.Summary) {
	narrowed := !run.scan.report.Selection.IsZero()
	// A URL that ends in /0 leaves nothing out of a server that uses no other database.
	if only := run.scan.pass.Filter.DB; only != nil {
		for _, node := range run.input.Nodes {
			isOther := func(db serverinfo.Database) bool { return db.Index != *only }
			narrowed = narrowed || node.Info == nil || slices.ContainsFunc(node.Info.Databases(), isOther)
		}
	}
	run.input.Data = run.observer.Data(summary, narrowed)
}

func (run *auditRun) withoutKeys(why error) { run.input.Data = audit.UnreadData(why) }

// judge puts the answers and notes in the report, and returns the findings.
func (run *auditRun) judge() (result rule.Result) {
	r := run.scan.report
	answers, result := audit.Judge(run.input)
	r.Audit = &report.Audit{Answers: *answers}
	for _, node := range append(slices.Clone(run.input.Nodes), run.input.Conf) {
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

// isDump tells a dump from a text file. It looks into standard input without
// taking anything from it.
func isDump(s *streams, path string) bool {
	if path != rdbparse.StandardInput {
		return rdbparse.IsDump(path)
	}
	if s.inIsTerminal {
		return false
	}
	buffered := bufio.NewReader(s.in)
	s.in = buffered
	start, _ := buffered.Peek(rdbparse.SignatureBytes) // the reader meets any error again
	return rdbparse.HasSignature(start)
}
