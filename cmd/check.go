package cmd

import (
	"slices"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
	"redisops/keydesign"
)

type checkFlags struct {
	top    countValue
	all    bool
	limits keyspace.Limits
	facts  factFlags
	gate   gateFlags
	output outputFlags
	scan   scanFlags
}

func newCheckCommand(s *streams) *cobra.Command {
	f := &checkFlags{top: 50}
	command := &cobra.Command{
		Use:   "check SOURCE...",
		Short: "bigkeys, memory, lint and audit in one pass",
		Long: `Run bigkeys, memory, lint and audit in one pass, and say what to do first.
Settings come from the server or from --conf; on a bare dump, the rules that need
them are listed as not checked.

If the run fails, a notice of that replaces the reports of an earlier run, so that
none of them is taken for today's. The --baseline file is never replaced by one.

` + sourcesHelp,
		Example: `  redisops check localhost:6379
  redisops check dump.rdb --conf redis.conf --output report.html
  redisops check backups/ --quiet --baseline accepted.json --time-limit 30m \
      --output report.html --output metrics.prom
  redisops check localhost:6379 --redact --output ticket.md`,
		Args: wantSources,
		// run loads the policy itself, once it can leave a notice if that fails.
		PersistentPreRun: func(*cobra.Command, []string) {},
		RunE:             func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().BoolVar(&f.all, "all", false, "show every table and finding, not only the first screen")
	command.Flags().Var(&f.top, "top", "how many of the largest keys to list")
	f.facts.register(command)
	f.gate.register(command)
	registerLimits(command, &f.limits)
	f.output.register(command, findingFormats()...)
	f.output.registerFailOn(command, rule.High, "")
	f.output.registerRedact(command)
	f.scan.register(command)
	command.Flags().Lookup("server-version").Usage = "read --conf, and size a dump's keys, as this server does, such as 7.4 or valkey-9.1"
	return command
}

func (f *checkFlags) run(command *cobra.Command, s *streams, args []string) error {
	holdMemoryDown()
	outputs, err := f.output.open(s, slices.Concat(args, f.facts.files(), []string{command.Flag("policy").Value.String(), defaultPolicyPath}))
	if err != nil {
		return err
	}
	defer outputs.discard()
	notice := newReport(command, args)
	r, err := f.analyse(command, s, args)
	if err != nil {
		notice.Check, notice.Failed = new(report.Check), true
		notice.AddGap(hidePasswords(err.Error(), args))
		outputs.leaveNotice(notice, f.gate.baseline)
		return err
	}
	return outputs.publish(r, 0)
}

func (f *checkFlags) analyse(command *cobra.Command, s *streams, args []string) (*report.Report, error) {
	if err := command.Root().PersistentPreRunE(command, args); err != nil {
		return nil, err
	}
	gate, err := f.gate.open(command)
	if err != nil {
		return nil, err
	}
	scan, err := f.scan.open(command, s, args)
	if err != nil {
		return nil, err
	}
	defer scan.close()
	servers := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isServer(arg) })
	audit, err := f.facts.gather(scan, &f.scan.sources, servers)
	if err != nil {
		return nil, err
	}

	r := scan.report
	lint, err := f.readKeys(command, audit, gate.baseline)
	switch {
	case err != nil && len(args) == 1 && len(servers) == 1 && scan.ctx.Err() == nil:
		// A server that is loading, or denies SCAN, can still be judged by its settings.
		r.AddGap("the keys were not read: " + hidePasswords(err.Error(), args))
		audit.withoutKeys(err)
		for _, unjudged := range keydesign.Rules() {
			lint.Skipped = append(lint.Skipped, rule.Skipped{Rule: unjudged.ID, Reason: "the keys were not read"})
		}
	case err != nil:
		return nil, err
	case gate.baseline != nil && gate.baseline.Memory != nil:
		// Only now that the tallies of the pass can be freed.
		r.Growth = &report.Growth{Growth: *bigkey.Compare(gate.baseline.Reading(), r.Reading())}
	}
	r.Check = &report.Check{Detailed: f.all, AuditFlags: typedFlags(command, "conf", "aclfile", "start-dir", "workload", "ram", "cores", "server-version", "policy")}
	r.Result = report.Combine(lint, audit.judge())
	gate.judge(r)
	return r, nil
}

// readKeys makes the one pass. It fills the sections on keys, and returns lint's result.
func (f *checkFlags) readKeys(command *cobra.Command, audit *auditRun, baseline *report.Baseline) (rule.Result, error) {
	scan, r, patterns := audit.scan, audit.scan.report, &f.scan.filters.patterns
	miner, err := patterns.newMiner()
	if err != nil {
		return rule.Result{}, err
	}
	top := bigkey.NewTop(int(f.top), bigkey.ByBytes, f.limits)
	memory := bigkey.NewMemory(miner, f.limits, len(scan.pass.Sources))
	if baseline != nil && baseline.Memory != nil {
		memory.Since(&baseline.Breakdown)
	} else if baseline != nil {
		r.Notes = append(r.Notes, "Growth is not shown, since the baseline has no memory by pattern: save one with check.")
	}
	linter := newLinter(command, scan, miner, f.limits)
	summary, err := scan.walk(keyspace.Ahead(top), miner.Observer(memory, linter, audit.observer))
	if err != nil {
		return rule.Result{}, err
	}
	if len(audit.deployments) > 0 {
		audit.lookAgain(f.scan.sources.servers.maxLoad)
	}
	audit.useKeys(summary)
	lint := linter.Result(summary)
	r.Bigkeys, r.Memory = &report.Bigkeys{Largest: *top.Result(summary.Scale())}, &report.Memory{Breakdown: *memory.Result(summary, !r.Selection.IsZero())}
	r.View.Declarations = append(r.Selection.DeclareFlags(), typedFlags(command, "policy")...)
	r.Notes = append(r.Notes, linter.Notes(summary)...)
	return lint, nil
}
