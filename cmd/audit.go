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
		Short: "Check the configuration for risks",
		Long: `Check the configuration for risks: eviction, lost data and open access.

It says what happens when memory fills up and what a restart would lose. Then
it lists the risks, worst first, each with its fix. It only reads.

A TARGET is a server (with all nodes of its cluster or Sentinel group), a
redis.conf, a Compose file, a Kubernetes manifest, saved output of CONFIG GET *
and INFO, or - for standard input. FILE#NAME is one container of a file. Some
rules need the keys: add --scan, or give a dump beside the target.`,
		Example: `  redisops audit localhost:6379 --workload cache --scan
  redisops audit redis.conf --server-version 7.2 --ram 8gb --cores 4
  helm template ./chart | redisops audit -`,
		Args: wantArgs(1, -1, "a target: a server such as localhost:6379, a redis.conf, a Compose file, a manifest, or saved CONFIG GET and INFO output"),
	})
	var facts run.Facts
	scan := v.flags.Bool("scan", false, "also read the server's keys, for the rules that need them")
	all := v.addListSkipped()
	v.addFacts(&facts)
	v.addRulesGate()
	v.addScan()
	v.flags.Lookup("server-version").Usage = "the server that a redis.conf or a dump is for, such as 7.4 or valkey-9.1"
	return v.reports(func(ctx context.Context, q run.Request) (*render.Report, error) {
		r, err := run.Audit(ctx, q, facts, *scan || q.Servers.Snapshot && slices.ContainsFunc(q.Sources, run.IsServer))
		if err == nil {
			r.Result.ListsSkipped = *all
		}
		return r, err
	})
}

// addFacts adds the flags that tell the audit's rules what the targets do not.
func (v *verb) addFacts(f *run.Facts) {
	flags := v.flags
	workload := flags.String("workload", "", "the `kind` of data: cache (can be rebuilt) or store (the only copy; the default)")
	flags.StringVar(&f.Conf, "conf", "", "the `file` that the server would restart with: a redis.conf, a Compose file or a manifest")
	flags.StringVar(&f.ACLFile, "aclfile", "", "use this `file` as the ACL file that a redis.conf names")
	flags.StringVar(&f.StartDir, "start-dir", "",
		"the `directory` where relative paths in a redis.conf begin (default: its own)")
	flags.Var(ramValue{(*sizeValue)(&f.RAM)}, "ram",
		"the RAM of each node's machine or container, such as 8gb (default: ask the server)")
	flags.Var((*countValue)(&f.Cores), "cores", "the number of CPU cores of each node")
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
