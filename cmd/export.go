package cmd

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/value"
	"redisops/internal/wording"
)

func newExportCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "export DUMP...",
		Short: "Copy keys and values out of a dump",
		Long: `Copy keys and their values out of a dump, as JSON lines or as commands.

To load the commands (--format resp), use "redisops restore", which keeps
existing keys, or "redis-cli --pipe", which replaces them.

A DUMP is a file (plain, gzip or zstd), a directory of dumps, or - for standard
input. With --snapshot it may be a server, which then sends a dump.`,
		Example: `  redisops export dump.rdb --match 'shop:cart:*' | jq .value
  redisops export dump.rdb --match 'shop:user:*' --output users.resp
  redisops export localhost:6379 --snapshot --type hash --output hashes.jsonl`,
		Args: wantArgs(1, -1, "a dump: a file, a directory of dumps, -, or a server with --snapshot"),
	})
	v.addOutput(render.JSONLines, render.RESP)
	keepExpired := v.flags.Bool("keep-expired", false, "also export expired keys and hash fields, without their TTL")
	v.addSelection()
	onlyBig := v.flags.Bool("big", false, "only bigkeys")
	v.addLimits()
	v.flags.BoolVar(&v.request.AllowCopies, "allow-copies", false, "export dumps together even if they look like copies of each other")
	v.flags.BoolVar(&v.request.Servers.Replica, "replica", false, "take a snapshot only from a replica")
	v.addSnapshot()
	v.addConnection()
	v.addDumps()
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		if len(out.destinations) > 1 {
			return errors.New("export writes one file: give --output once")
		}
		to := out.destinations[0]
		if to.file == nil && s.outIsTerminal {
			if to.format == render.RESP {
				return errors.New("commands hold raw bytes, which are not safe on a terminal: add --output FILE, or pipe them")
			}
			q.Progress = run.NoProgress // a bar would mix with the lines
		}
		writer, closeWriter := newValueWriter(to)
		ttls := &value.PassedTTLs{Sink: writer, Now: time.Now().UnixMilli(), Revive: *keepExpired}
		r, err := run.Export(ctx, q, *onlyBig, ttls)
		if err != nil {
			if ttls.Passed > 0 {
				_ = closeWriter(false) // what a pipe has been given must not end inside a key
			}
			return err
		}
		if err := closeWriter(r.Complete); err != nil {
			return err
		}
		tellExported(s, ttls)
		if cost := r.Cost(); cost != "" {
			s.notef("%s", cost)
		}
		return out.finish(&r.Header, false)
	})
}

func newValueWriter(to destination) (sink value.Sink, finish func(complete bool) error) {
	// The output's own folder must have room for a large key anyway.
	spoolDir := ""
	if to.isRegularFile() {
		spoolDir = filepath.Dir(to.file.path)
	}
	if to.format == render.JSONLines {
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
	passed := wording.Plural(ttls.Keys, "key")
	if ttls.Fields > 0 {
		passed += " and " + wording.Plural(ttls.Fields, "hash field")
	}
	if ttls.Members > 0 {
		passed += " and " + wording.Plural(ttls.Members, "set member")
	}
	switch {
	case ttls.Keys+ttls.Fields+ttls.Members == 0:
	case ttls.Revive:
		s.notef("Exported %s whose TTL has passed, without that TTL.", passed)
	default:
		s.warnf("Left out %s whose TTL has passed; --keep-expired exports them without it.", passed)
	}
	if ttls.Passed+ttls.Keys == 0 {
		s.warnf("No key was selected, so nothing was exported; `redisops keys` lists what a dump holds.")
		return
	}
	s.notef("Exported %s.", wording.Plural(ttls.Passed, "key"))
}
