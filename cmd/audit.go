package cmd

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"redisops/internal/rule"
)

type auditFlags struct {
	readKeys bool
	facts    factFlags
	gate     gateFlags
	output   outputFlags
	scan     scanFlags
}

func newAuditCommand(s *streams) *cobra.Command {
	f := new(auditFlags)
	command := &cobra.Command{
		Use:   "audit TARGET...",
		Short: "Eviction, persistence and exposure risks, from a server or a redis.conf",
		Long: `Say what happens when memory fills up and what a restart would lose, then list
the risks, worst first, each with its fix. The audit only reads.

A TARGET is a server (every node of its cluster or Sentinel group is audited),
a redis.conf, or saved output of CONFIG GET * and INFO; - is standard input.
The rules that need the keys take them from --scan, or from a dump given beside
the target.`,
		Example: `  redisops audit localhost:6379
  redisops audit localhost:6379 --workload cache --scan
  redisops audit localhost:6379 --conf /etc/redis/redis.conf
  redisops audit sentinel://localhost:26379/mymaster
  redisops audit redis.conf --server-version 7.2 --ram 8gb --cores 4
  redisops audit config.txt info.txt dump.rdb`,
		Args: wantArgs(1, -1, "a target: a server such as localhost:6379, a redis.conf, or saved CONFIG GET and INFO output"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	command.Flags().BoolVar(&f.readKeys, "scan", false, "also read the server's keys, for the rules that need data")
	f.facts.register(command)
	f.gate.register(command)
	f.output.register(command, findingFormats()...)
	f.output.registerFailOn(command, rule.High, "")
	f.output.registerRedact(command)
	f.scan.register(command)
	command.Flags().Lookup("server-version").Usage = "read a redis.conf, and size a dump's keys, as this server does, such as 7.4 or valkey-9.1"
	return command
}

func (f *auditFlags) run(command *cobra.Command, s *streams, args []string) error {
	gate, err := f.gate.open(command)
	if err != nil {
		return err
	}
	outputs, err := f.output.open(s, slices.Concat(args, f.facts.files(), []string{policyOf(command).path}))
	if err != nil {
		return err
	}
	defer outputs.discard()
	targets, sources, err := f.sortArgs(s, args)
	if err != nil {
		return err
	}
	scan, err := f.scan.open(command, s, sources)
	if err != nil {
		return err
	}
	defer scan.close()
	if len(sources) == 0 && !scan.report.Selection.IsZero() {
		return errors.New(scan.report.Selection.Flags()[0] + " selects keys, but none are read: add --scan or a dump")
	}
	scan.report.Target = newReport(command, args).Target

	run, err := f.facts.gather(scan, &f.scan.sources, targets)
	if err != nil {
		return err
	}
	if len(sources) > 0 {
		if err := f.readData(run); err != nil {
			return err
		}
	}
	scan.report.Result = new(run.judge())
	gate.judge(scan.report)
	return outputs.publish(scan.report, 0)
}

// sortArgs parts the targets, which have facts, from the sources of keys.
func (f *auditFlags) sortArgs(s *streams, args []string) (targets, sources []string, err error) {
	var servers []string
	for _, arg := range args {
		switch {
		case isServer(arg):
			targets, servers = append(targets, arg), append(servers, arg)
		case isDump(s, arg):
			sources = append(sources, arg)
		default:
			targets = append(targets, arg)
		}
	}
	switch {
	case !f.readKeys:
		return targets, sources, nil
	case len(sources) > 0:
		return nil, nil, errors.New("--scan and a dump would count the keys twice: keep one of them")
	case len(servers) == 0:
		return nil, nil, errors.New("--scan needs a server: beside a file, give a dump instead")
	}
	return targets, servers, nil
}

func (f *auditFlags) readData(run *auditRun) error {
	miner, err := f.scan.filters.patterns.newMiner()
	if err != nil {
		return err
	}
	summary, err := run.scan.walk(miner.Observer(run.observer))
	switch {
	case err == nil:
		if f.readKeys {
			run.lookAgain(f.scan.sources.servers.maxLoad)
		}
		run.useKeys(summary)
	case f.readKeys && run.scan.ctx.Err() == nil:
		// A server that is loading, or denies SCAN, can still be judged by its settings.
		run.withoutKeys(err)
	default:
		return err
	}
	return nil
}
