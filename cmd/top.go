package cmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/internal/conn"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

const shortestWindow, longestWindow = 200 * time.Millisecond, time.Hour

func newTopCommand(s *streams) *cobra.Command {
	v := s.newVerb(&cobra.Command{
		Use:   "top SERVER",
		Short: "Show why a server is slow: commands, hot keys and clients",
		Long: `Show why a server is slow.

It watches a server, a Sentinel group or all nodes of a cluster for 10 seconds,
and shows the commands, keys and clients that take the time. It changes no
setting, and shows no value.

Hot keys come from HOTKEYS (Redis 8.6 and later), or else from short bursts of
MONITOR that the server itself ends. On a nearly full server, top leaves out
whatever could make it evict keys, and says what is missing.`,
		Example: `  redisops top localhost:6379
  redisops top localhost:6379 --for 1m --redact --output ticket.md
  redisops top localhost:6379 --follow --output night.jsonl`,
		Args: wantArgs(1, 1, "one server, such as localhost:6379"),
	})
	var options run.TopOptions
	v.flags.DurationVar(&options.Length, "for", 10*time.Second, "how long to watch")
	follow := v.flags.Bool("follow", false, "repeat until stopped: redraw a terminal, or add one JSON line for each window")
	v.flags.BoolVar(&options.Monitor, "monitor", false, "find hot keys with MONITOR, even on a full server, which may then evict keys")
	var top countValue
	v.flags.Var(&top, "top", "show every table, with up to this many rows (default: what fits one screen)")
	v.flags.BoolVar(&options.View.All, "all", false, "show every row and column, and each finding in full")
	v.flags.StringArrayVar(&v.request.Selection.Declared, "declare", nil,
		"give the keys that fit this `pattern` a row of their own, such as 'cache:{any}:{rest}'; repeatable")
	v.addLimits()
	v.addOutput(documentFormats(render.Prometheus, render.JUnit, render.SARIF)...)
	v.addRedact()
	v.addThreshold(rule.Never, "; it ends --follow")
	v.addBaseline()
	v.addMaxLoad()
	v.addAllowEvictions()
	v.addConnection()
	v.command.PreRunE = func(*cobra.Command, []string) error {
		if options.Length < shortestWindow || options.Length > longestWindow {
			return errors.New("--for must be from 200ms to 1h; to watch for longer, add --follow")
		}
		v.request.Servers.AllowEvictions = v.request.Servers.AllowEvictions || options.Monitor
		options.View.Top, options.Repeats, v.output.appends = int(top), *follow, *follow
		if *follow && s.outIsTerminal && len(v.output.paths) == 0 {
			v.output.formats = []render.Format{render.Table, render.JSONLines}
		} else if *follow {
			v.output.formats = []render.Format{render.JSONLines, render.Table}
		}
		return nil
	}
	return v.runs(func(ctx context.Context, q run.Request, out *outputs) error {
		if s.errIsTerminal {
			s.notef("Watching for %s; Ctrl-C ends it sooner.", wording.Duration(options.Length))
		}
		if *follow {
			return followWindows(ctx, q, options, out)
		}
		r, err := run.Top(ctx, q, options)
		if err != nil {
			return err
		}
		return out.publish(r)
	})
}

// followWindows goes on when a later window fails, since an outage is what it is there to catch.
func followWindows(ctx context.Context, q run.Request, options run.TopOptions, out *outputs) error {
	for first := true; ; first = false {
		start := time.Now()
		r, err := run.Top(ctx, q, options)
		switch {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil && first:
			return err
		case err != nil:
			r = run.Failure("top", q, err)
		}
		if err := out.append(r); err != nil {
			return err
		}
		if r.Result != nil && r.Result.Fails(r.FailOn) {
			return errFindings
		}
		if conn.Sleep(ctx, options.Length-time.Since(start)) != nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}

// append writes one more report to each output. On a terminal a table takes the place of the one before.
func (o *outputs) append(r *render.Report) error {
	for _, d := range o.destinations {
		var page bytes.Buffer
		if err := d.format.Write(&page, r, d.terminal); err != nil {
			return err
		}
		text := page.Bytes()
		if d.showsTable() && o.streams.outIsTerminal {
			text = append([]byte("\x1b[H\x1b[2J"), fitScreen(text)...)
		} else if d.format == render.Table {
			text = append(text, '\n')
		}
		if _, err := d.Write(text); err != nil {
			return err
		}
	}
	return nil
}

// fitScreen cuts a page at the foot, so that its first sentence stays in sight.
func fitScreen(page []byte) []byte {
	lines := slices.Collect(bytes.Lines(page))
	_, height, err := term.GetSize(int(os.Stdout.Fd()))
	if shown := height - 2; err == nil && shown > 0 && len(lines) >= height {
		return fmt.Appendf(bytes.Join(lines[:shown], nil), "%s did not fit. A taller terminal shows them.\n",
			wording.Plural(int64(len(lines)-shown), "more line"))
	}
	return page
}
