package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/history"
	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

func newFleetCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "fleet FILE",
		Short: "Check many deployments, and say which will be full",
		Long: `Check many deployments, keep their history, and say which will be full.

It runs check on each deployment in FILE, and lists the worst first. The --dir
folder gets the reports, index.html, fleet.json, fleet.md and fleet.prom.

  [defaults]
  user = "audit"
  time_limit = "30m"

  [[deployment]]
  name = "sessions"
  source = "rediss://sessions.internal:6380"   # or a dump; a list for shards
  password_env = "SESSIONS_AUTH"               # or password_file, password_command
  workload = "store"
  owner = "web"

A deployment takes the flags of check, with _ for -. Paths are relative to
FILE. If one deployment cannot be checked, the others still are, and the run
exits 3. Otherwise it exits 1 if any deployment fails.`,
		Example: `  redisops fleet fleet.toml --dir reports/ --accept
  redisops fleet fleet.toml --dir reports/ --quiet
  redisops fleet fleet.toml --dir reports/ --only sessions`,
		Args: wantArgs(1, 1, "one fleet file, which lists the deployments"),
	})
	options := run.FleetOptions{Save: saveReport}
	parallel, failOn := countValue(4), rule.High
	dir := v.flags.String("dir", "reports", "the `folder` for histories, baselines, pages and metrics")
	v.flags.StringSliceVar(&options.Only, "only", nil, "check only the deployments with these `names`")
	v.flags.Var(&parallel, "parallel", "how many deployments to check at a time; never two on one host")
	v.flags.BoolVar(&options.Accept, "accept", false, "accept today's findings as the baselines, so that only new ones fail")
	all := v.flags.Bool("all", false, "show every deployment and table, not only the first screen")
	v.flags.Var((*severityValue)(&failOn), "fail-on", "fail a deployment on a finding of this severity or worse, whatever FILE says")
	v.addOutput(documentFormats(render.Prometheus)...)

	var inputs []string
	v.namedInputs = func() []string { return inputs }
	var unreadable error
	work := v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		if unreadable != nil {
			return unreadable
		}
		r, news, err := run.Fleet(ctx, q, options)
		if r == nil {
			return err
		}
		r.Fleet.Detailed = *all
		outcome := out.deliver(r, r.Header, s.quiet && !news && err == nil)
		return cmp.Or(err, outcome)
	}).RunE
	// The folder is claimed before the outputs are opened, since they may lie in it.
	v.command.RunE = func(command *cobra.Command, args []string) (err error) {
		if options.Parallel = int(parallel); parallel == 0 {
			return errors.New("--parallel 0 would check nothing: use 1 or more")
		}
		if err := v.refuseEmptyFlags(); err != nil {
			return err
		}
		if options.Members, inputs, unreadable = v.loadFleet(command.Context(), args[0]); unreadable != nil {
			_ = work(command, args) // it only says so in the --output files
			return errors.Join(unreadable, failMetrics(*dir, run.Failure("fleet", v.request, unreadable)))
		}
		if err := refuseUnknownNames(options.Only, options.Members); err != nil {
			return err
		}
		if options.Folder, err = history.Open(*dir); err != nil {
			return err
		}
		defer options.Folder.Close()
		for _, m := range options.Members {
			inputs = append(inputs, options.Folder.Baseline(m.Name))
		}
		return work(command, args)
	}
	return v.command
}

// failMetrics puts the notice of a failure in place of a folder's metrics, which would pass for this run's.
func failMetrics(dir string, notice *render.Report) error {
	path := filepath.Join(dir, history.MetricsName)
	if !exists(path) {
		return nil
	}
	folder, err := history.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return saveReport(path, render.Prometheus, notice)
}

func refuseUnknownNames(only []string, members []run.Member) error {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--only %s: the fleet file has no such deployment; it has %s", name, wording.Some(names, 20))
		}
	}
	return nil
}

// saveReport puts a whole file in place, or leaves the old one.
func saveReport(path string, format render.Format, r *render.Report) error {
	file, err := createOutputFile(path, format.FileMode())
	if err != nil {
		return err
	}
	defer file.discard()
	if err := format.Write(file, r, render.Terminal{}); err != nil {
		return err
	}
	return file.commit()
}
