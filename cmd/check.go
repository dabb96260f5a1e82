package cmd

import (
	"slices"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
)

type checkFlags struct {
	top    countValue
	all    bool
	limits keyspace.Limits
	facts factFlags
	gate   gateFlags
	output outputFlags
	scan   scanFlags
}

func newCheckCommand(s *streams) *cobra.Command {
	f := &checkFlags{top: 100}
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
	return command
}

func (f *checkFlags) run(command *cobra.Command, s *streams, args []string) error {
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
	miner, err := f.scan.filters.patterns.newMiner()
	if err != nil {
		return nil, err
	}
	scan, err := f.scan.open(command, s, args)
	if err != nil {
		return nil, err
	}
	defer scan.close()
	r := scan.report
	audit, err := f.facts.gather(scan, &f.scan.sources, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isServer(arg) }))
	if err != nil {
		return nil, err
	}

	top := bigkey.NewTop(int(f.top), bigkey.ByBytes, f.limits)
	memory := bigkey.NewMemory(miner, f.limits, len(scan.pass.Sources))
	hasEarlier := gate.baseline != nil && gate.baseline.Memory != nil
	if hasEarlier {
		memory.Since(gate.baseline.Memory)
	}
	linter := newLinter(command, scan, miner, f.limits)
	summary, err := scan.walk(top, miner.Observer(memory, linter, audit.observer))
	if err != nil {
		return nil, err
	}
	if isServer(args[0]) {
		audit.lookAgain(f.scan.sources.servers.maxLoad)
	}
	audit.useKeys(summary)

	r.Check = &report.Check{Detailed: f.all, AuditFlags: typedFlags(command, "conf", "aclfile", "start-dir", "workload", "ram", "cores", "server-version")}
	r.Bigkeys, r.Memory = top.Result(summary.Scale()), memory.Result(summary, len(r.Filters) > 0)
	r.Memory.View.Declarations = append(f.scan.filters.patterns.typedDeclarations(), typedFlags(command, "policy")...)
	if hasEarlier {
		r.Growth = bigkey.Growth(gate.baseline, r)
	}
	r.Result = report.Combine(linter.Result(summary), audit.judge())
	r.Notes = append(r.Notes, linter.Notes(summary)...)
	gate.judge(r)
	return r, nil
}

// typedFlags returns those of the named flags that were given, for a suggested command.
func typedFlags(command *cobra.Command, names ...string) (typed []string) {
	for _, name := range names {
		if flag := command.Flag(name); flag.Changed {
			typed = append(typed, "--"+name+" "+keyspace.ShellWord(flag.Value.String()))
		}
	}
	return typed
}
