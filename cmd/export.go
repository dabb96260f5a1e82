package cmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/report"
	"redisops/internal/value"
	"redisops/rdbparse"
)

type exportFlags struct {
	big, keepExpired, allowCopies bool
	limits                        keyspace.Limits
	filters                       filterFlags
	output                        outputFlags
	dumps                         dumpFlags
}

func newExportCommand(s *streams) *cobra.Command {
	f := new(exportFlags)
	command := &cobra.Command{
		Use:   "export DUMP...",
		Short: "Values out of a dump, as JSON lines or commands",
		Long: `Write the selected keys of a dump with their values: as JSON lines, or as
commands (--format resp) that "redisops restore" and "redis-cli --pipe" load.
Restore leaves existing keys alone; redis-cli --pipe replaces them.

A DUMP is a file (plain, gzip or zstd), a directory of them, or - for standard input.`,
		Example: `  redisops export dump.rdb --match 'shop:cart:*' | jq .value
  redisops export dump.rdb --match 'shop:user:*' --output users.resp
  redisops restore localhost:6379 users.resp
  redis-cli --rdb - | redisops export - --db 2 --type hash --output hashes.jsonl`,
		Args: wantArgs(1, -1, "a dump: a file, a directory of dumps, or -"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, s, args) },
	}
	f.output.register(command, report.JSONLines, report.RESP)
	command.Flags().BoolVar(&f.keepExpired, "keep-expired", false, "also export the keys and hash fields whose TTL has passed, without that TTL")
	f.filters.register(command)
	command.Flags().BoolVar(&f.big, "big", false, "only keys over the limits")
	registerLimits(command, &f.limits)
	command.Flags().BoolVar(&f.allowCopies, "allow-copies", false, "export dumps together even if they look like copies of one data set")
	f.dumps.register(command)
	return command
}

func (f *exportFlags) run(command *cobra.Command, s *streams, args []string) error {
	if slices.ContainsFunc(args, isServer) {
		return errors.New("export reads dumps, not servers: take one on the way with `redis-cli -u URL --rdb - | redisops export -`")
	}
	if len(f.output.paths) > 1 {
		return errors.New("export writes one file: give --output once")
	}
	filter, typed, err := f.filters.build()
	if err != nil {
		return err
	}
	if f.big {
		filter.Big = &f.limits
	}
	dumps, err := f.dumps.find(s, args)
	if err != nil {
		return err
	}
	outputs, err := f.output.open(s, args)
	if err != nil {
		return err
	}
	defer outputs.discard()
	to := outputs.destinations[0]
	toTerminal := to.file == nil && s.outIsTerminal
	if toTerminal && to.format == report.RESP {
		return errors.New("commands hold raw bytes, which a terminal would act on: add --output FILE, or pipe them")
	}

	r := newReport(command, args)
	r.Selection = typed
	writer, closeWriter := newValueWriter(to)
	ttls := &value.PassedTTLs{Sink: writer, Now: time.Now().UnixMilli(), Revive: f.keepExpired}
	var omitted omissions
	extraction := &rdbparse.Extraction{Sink: ttls, LeftOut: omitted.add}
	pass := extractionPass(extraction, dumps, filter)
	pass.AllowCopies = f.allowCopies
	reading := &scan{ctx: command.Context(), streams: s, sources: &sources{unit: unitBytes}, pass: pass, report: r, hideProgress: toTerminal}
	_, err = reading.walk()
	if extraction.Err != nil {
		return to.failure(extraction.Err)
	} else if err != nil {
		if ttls.Passed > 0 {
			_ = closeWriter(false) // what a pipe has been given must not end inside a key
		}
		return err
	}
	omitted.addTo(&r.Header)
	if err := closeWriter(r.Complete); err != nil {
		return to.failure(err)
	}
	tellExported(s, ttls)
	return outputs.finish(&r.Header, false, false)
}

// extractionPass reads dumps one after another, since they share a sink.
func extractionPass(extraction *rdbparse.Extraction, dumps []*rdbparse.Dump, filter keyspace.Filter) keyspace.Pass {
	pass := keyspace.Pass{Filter: filter, Parallel: 1}
	for _, dump := range dumps {
		pass.Sources = append(pass.Sources, extraction.Source(dump))
	}
	return pass
}

func newValueWriter(to destination) (sink value.Sink, finish func(complete bool) error) {
	// The output's own folder must have room for a large key anyway.
	spoolDir := ""
	if to.file != nil && to.file.path != "" {
		spoolDir = filepath.Dir(to.file.path)
	}
	if to.format == report.JSONLines {
		lines := value.NewJSONWriter(to, spoolDir)
		return lines, func(bool) error { return lines.Flush() }
	}
	commands := value.NewCommandWriter(to, value.CommandOptions{SpoolDir: spoolDir})
	return commands, func(complete bool) error {
		if complete {
			return commands.Close()
		}
		return commands.ClosePartial()
	}
}

func tellExported(s *streams, ttls *value.PassedTTLs) {
	passed := english.Plural(int(ttls.Keys), "key", "")
	if ttls.Fields > 0 {
		passed += " and " + english.Plural(int(ttls.Fields), "hash field", "")
	}
	switch {
	case ttls.Keys+ttls.Fields == 0:
	case ttls.Revive:
		s.notef("Exported %s whose TTL has passed, without that TTL.", passed)
	default:
		s.warnf("Left out %s whose TTL has passed; --keep-expired exports them without it.", passed)
	}
	if ttls.Passed+ttls.Keys == 0 {
		s.warnf("No key was selected, so nothing was exported; `redisops keys` lists what a dump holds.")
		return
	}
	s.notef("Exported %s.", english.Plural(int(ttls.Passed), "key", ""))
}

// namedOmissions is the most keys that are named for a part that was left out.
const namedOmissions = 1000

// omissions are the parts of exported keys that no format can carry.
type omissions struct {
	named []string
	more  int64
}

func (o *omissions) add(k *keyspace.Key, what string) {
	if len(o.named) == namedOmissions {
		o.more++
		return
	}
	o.named = append(o.named, fmt.Sprintf("left out of %s in database %d: %s", keyspace.Spell(k.Name), k.DB, what))
}

func (o *omissions) addTo(h *report.Header) {
	for _, gap := range o.named {
		h.AddGap(gap)
	}
	if o.more > 0 {
		h.AddGap("such parts were also left out of " + english.Plural(int(o.more), "more key", ""))
	}
}
