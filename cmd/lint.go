package cmd

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/keydesign"
)

type lintFlags struct {
	names  []string
	draft  bool
	limits keyspace.Limits
	gate   gateFlags
	output outputFlags
	scan   scanFlags
}

func newLintCommand(s *streams) *cobra.Command {
	f := new(lintFlags)
	command := &cobra.Command{
		Use:   "lint SOURCE...",
		Short: "Key naming and design",
		Long: `Check key names against the convention business:data:id, and key design for
bigkeys, missing TTLs, mixed types and wasted memory. Findings are grouped by
rule and pattern; ` + "`redisops rules`" + ` explains each rule.

` + sourcesHelp,
		Example: `  redisops lint dump.rdb
  redisops lint redis://localhost:6379 --fail-on medium
  redis-cli --scan | redisops lint --names -
  redisops lint dump.rdb --init --output redisops.toml
  redisops lint dump.rdb --fail-on never --output baseline.json
  redisops lint dump.rdb --baseline baseline.json`,
		Args: f.checkArgs,
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().StringArrayVar(&f.names, "names", nil, "lint the names in this `file` instead of a source, as redis-cli --scan or keys prints them (- is standard input)")
	command.Flags().BoolVar(&f.draft, "init", false, "print a policy that describes the keys as they are, instead of findings")
	f.gate.register(command)
	registerLimits(command, &f.limits)
	f.output.register(command, findingFormats()...)
	f.output.registerFailOn(command, rule.High, "")
	f.output.registerRedact(command)
	f.scan.register(command)
	return command
}

func (f *lintFlags) checkArgs(command *cobra.Command, args []string) error {
	for _, flag := range []string{"format", "redact", "baseline"} {
		if f.draft && command.Flags().Changed(flag) {
			return errors.New("--init writes a policy in TOML, so --" + flag + " does not apply: leave it out")
		}
	}
	if len(f.names) == 0 {
		return wantArgs(1, -1, "a source (a dump, a directory of dumps, - or a server such as localhost:6379), or --names FILE")(command, args)
	}
	if len(args) > 0 {
		return errors.New("--names takes the place of a source: lint the list and the source one after the other, or repeat --names for several lists")
	}
	// Such a filter would select nothing, and the gate would pass.
	for _, flag := range []string{"type", "min-size", "with-ttl", "without-ttl", "db"} {
		if command.Flags().Changed(flag) {
			return errors.New("--" + flag + " needs more than a list of names: give a dump or a server, or select with --match")
		}
	}
	return nil
}

func (f *lintFlags) run(command *cobra.Command, s *streams, args []string) error {
	holdMemoryDown()
	if f.draft {
		return f.runDraft(command, s, args)
	}
	gate, err := f.gate.open(command)
	if err != nil {
		return err
	}
	outputs, err := f.output.open(s, slices.Concat(args, f.names, []string{policyOf(command).path}))
	if err != nil {
		return err
	}
	defer outputs.discard()
	scan, _, err := f.lint(command, s, args)
	if err != nil {
		return err
	}
	gate.judge(scan.report)
	return outputs.publish(scan.report, 0)
}

// lint reads the keys, and leaves the findings in the scan's report.
func (f *lintFlags) lint(command *cobra.Command, s *streams, args []string) (*scan, *keydesign.Linter, error) {
	miner, err := f.scan.filters.patterns.newMiner()
	if err != nil {
		return nil, nil, err
	}
	if slices.Contains(f.names, "-") && s.inIsTerminal {
		return nil, nil, errors.New("--names - reads from a pipe, but standard input is a terminal: try `redis-cli --scan | redisops lint --names -`")
	}
	scan, err := f.scan.open(command, s, args)
	if err != nil {
		return nil, nil, err
	}
	defer scan.close()
	for _, path := range f.names {
		scan.pass.Sources = append(scan.pass.Sources, &keylist.Source{Path: path, Stdin: s.in})
		// Lists are not summed like shards, and may well share names.
		scan.pass.Parallel, scan.pass.AllowCopies = 1, true
	}

	linter := newLinter(command, scan, miner, f.limits)
	summary, err := scan.walk(miner.Observer(linter))
	if err != nil {
		return nil, nil, err
	}
	scan.report.Result = new(linter.Result(summary))
	scan.report.Notes = append(scan.report.Notes, linter.Notes(summary)...)
	return scan, linter, nil
}

// newLinter returns a linter under the verb's policy, for the keys of a scan.
func newLinter(command *cobra.Command, scan *scan, miner *pattern.Miner, limits keyspace.Limits) *keydesign.Linter {
	config := policyOf(command).design
	config.Limits = limits
	config.Filtered = !scan.report.Selection.WholeDatabases()
	return keydesign.New(miner, config)
}
