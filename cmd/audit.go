package cmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redisops/audit"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
)

func newAuditCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "audit TARGET...",
		Short: "Eviction, persistence and exposure risks, from a server, a redis.conf or YAML",
		Long: `Say what happens when memory fills up and what a restart would lose, then list
the risks, worst first, each with its fix. The audit only reads.

A TARGET is a server (every node of its cluster or Sentinel group is audited),
a redis.conf, a Compose file, a Kubernetes manifest, or saved output of
CONFIG GET * and INFO; - is standard input. FILE#NAME is one container of a file.
The rules that need the keys take them from --scan, or from a dump given beside
the target.`,
		Example: `  redisops audit localhost:6379
  redisops audit localhost:6379 --workload cache --scan
  redisops audit localhost:6379 --conf /etc/redis/redis.conf
  redisops audit sentinel://localhost:26379/mymaster
  redisops audit redis.conf --server-version 7.2 --ram 8gb --cores 4
  redisops audit compose.yaml
  helm template ./chart | redisops audit -
  redisops audit config.txt info.txt dump.rdb`,
		Args: wantArgs(1, -1, "a target: a server such as localhost:6379, a redis.conf, a Compose file, a manifest, or saved CONFIG GET and INFO output"),
	})
	var facts run.Facts
	scan := v.flags.Bool("scan", false, "also read the server's keys, for the rules that need data")
	v.addFacts(&facts)
	v.addRulesGate()
	v.addScan()
	v.flags.Lookup("server-version").Usage = "read a redis.conf, and size a dump's keys, as this server does, such as 7.4 or valkey-9.1"
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		return run.Audit(ctx, q, facts, *scan || q.Servers.Snapshot && slices.ContainsFunc(q.Sources, run.IsServer))
	})
}

// addFacts adds the flags that say what the audit's rules go by, besides the targets.
func (v *verb) addFacts(f *run.Facts) {
	flags := v.flags
	workload := flags.String("workload", "", "the `kind` of data: cache (it can be rebuilt) or store (the only copy; assumed if not given)")
	flags.StringVar(&f.Conf, "conf", "", "the `file` that the server would restart with: a redis.conf, a Compose file or a manifest")
	flags.StringVar(&f.ACLFile, "aclfile", "", "read this `file` in place of the ACL file that a redis.conf names")
	flags.StringVar(&f.StartDir, "start-dir", "",
		"the `directory` that the server starts in, for relative paths in a redis.conf (default: the file's own)")
	flags.Var((*sizeValue)(&f.RAM), "ram",
		"the memory of each node's machine or container, such as 8gb (default: what a live server reports of its host)")
	flags.Var((*countValue)(&f.Cores), "cores", "the processor cores of each node")
	flags.DurationVar(&f.Resample, "resample", 0, "read INFO again after this long, such as 10s, to see what is happening now")
	v.namedInputs = func() []string { return run.IncludedFiles(v.request, *f) }
	v.completeWith(func(_ context.Context, q *run.Request) error {
		q.Typed.Audit = v.typed("conf", "aclfile", "start-dir", "workload", "ram", "cores", "server-version")
		q.Policy.Workload = cmp.Or(audit.Workload(strings.ToLower(*workload)), q.Policy.Workload)
		if !slices.Contains([]audit.Workload{"", audit.Cache, audit.Store}, q.Policy.Workload) {
			return fmt.Errorf("--workload %q is not known: use cache or store", *workload)
		}
		return nil
	})
}
