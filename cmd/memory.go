package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/rule"
)

type memoryFlags struct {
	view   viewFlags
	tree   bool
	depth  countValue
	limits keyspace.Limits
	output outputFlags
	scan   scanFlags
}

func newMemoryCommand(s *streams) *cobra.Command {
	f := &memoryFlags{depth: 3}
	command := &cobra.Command{
		Use:   "memory SOURCE...",
		Short: "Where the memory goes: patterns, types, TTLs, databases, shards",
		Long: `Sum the memory by key pattern, such as shop:cart:{int}, and by type, database,
TTL, idle time, size and shard. Patterns are found with no set-up, and --pattern
selects exactly the keys of one row on any verb.

` + sourcesHelp,
		Example: `  redisops memory dump.rdb
  redisops memory redis://localhost:6379 --all
  redisops memory backups/ --tree --depth 2
  redisops memory dump.rdb --declare 'cache:{any}:{rest}'
  redisops memory localhost:6379 --output today.json`,
		Args: wantSources,
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	f.view.register(command, "show every pattern and every table in full, idle times under any policy too; in CSV, add the other tables to the patterns")
	command.Flags().BoolVar(&f.tree, "tree", false, "show prefixes, as du shows directories, instead of patterns")
	command.Flags().Var(&f.depth, "depth", "levels of --tree")
	registerLimits(command, &f.limits)
	f.output.register(command, documentFormats(report.Prometheus)...)
	f.output.registerRedact(command)
	f.output.registerFailOn(command, rule.Never, "; a bigkey is "+bigkeySeverity.String())
	f.scan.register(command)
	return command
}

func (f *memoryFlags) run(command *cobra.Command, s *streams, args []string) error {
	view, err := f.view.build()
	if err != nil {
		return err
	}
	if f.depth == 0 {
		return errors.New("--depth 0 would show nothing: use 1 or more")
	}
	outputs, err := f.output.open(s, args)
	if err != nil {
		return err
	}
	defer outputs.discard()
	r, err := f.scan.readMemory(command, s, args, f.limits, nil, f.view.all)
	if err != nil {
		return err
	}
	view.Declarations = r.Selection.DeclareFlags()
	if path := command.Flag("policy"); path.Changed {
		view.Declarations = append(view.Declarations, "--policy "+keyspace.ShellWord(path.Value.String()))
	}
	r.View = view
	if f.tree || command.Flags().Changed("depth") {
		r.Tree = bigkey.PrefixTree(r.Patterns, int(f.depth))
	}
	outputs.requireJudged(r, r.Big.Unjudged)
	var worst rule.Severity
	if r.Big.Count > 0 {
		worst = bigkeySeverity
	}
	return outputs.publish(r, worst)
}

// readMemory makes the memory report of one deployment. Earlier is nil, or the
// reading that it will be compared with.
func (f *scanFlags) readMemory(command *cobra.Command, s *streams, args []string, limits keyspace.Limits, earlier *report.Memory, alwaysIdle bool) (*report.Report, error) {
	miner, err := f.filters.patterns.newMiner()
	if err != nil {
		return nil, err
	}
	scan, err := f.open(command, s, args)
	if err != nil {
		return nil, err
	}
	defer scan.close()
	memory := bigkey.NewMemory(miner, limits, len(scan.pass.Sources))
	memory.AlwaysIdle = alwaysIdle
	if earlier != nil {
		memory.Since(&earlier.Breakdown)
	}
	summary, err := scan.walk(miner.Observer(memory))
	if err != nil {
		return nil, err
	}
	scan.report.Memory = &report.Memory{Breakdown: *memory.Result(summary, !scan.report.Selection.IsZero())}
	scan.report.Notes = append(scan.report.Notes, scan.report.PatternNotes()...)
	return scan.report, nil
}

// viewFlags say how much of a list of patterns people are shown.
type viewFlags struct {
	top countValue
	all bool
}

func (f *viewFlags) register(command *cobra.Command, allUsage string) {
	f.top = report.UsualPatterns
	command.Flags().Var(&f.top, "top", "how many rows the table shows; JSON and CSV hold all")
	command.Flags().BoolVar(&f.all, "all", false, allUsage)
	command.MarkFlagsMutuallyExclusive("top", "all")
}

func (f *viewFlags) build() (report.MemoryView, error) {
	if f.top == 0 {
		return report.MemoryView{}, errors.New("--top 0 would show nothing: use 1 or more, or --all")
	}
	return report.MemoryView{Top: int(f.top), All: f.all}, nil
}
