package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"redisops/cmd/internal/render"
	"redisops/internal/live/watch"
	"redisops/internal/wording"
	"redisops/traffic"
)

// TopOptions are those of [Top].
type TopOptions struct {
	watch.Options
	// View says how much of each list people are shown.
	View render.View
	// Repeats says that the window is one of many, whose verdicts are read later.
	Repeats bool
}

// Top watches a deployment for one window, and says what it is busy with.
func Top(ctx context.Context, q Request, options TopOptions) (*render.Report, error) {
	return q.run(ctx, "top", func(j *job) error {
		deployment, err := j.connect(j.Sources[0])
		if err != nil {
			return err
		}
		options.MaxLoad, options.AllowEvictions, options.MayScan = j.Servers.MaxLoad, j.Servers.AllowEvictions, !options.Repeats
		nodes, failures := watch.Window(j.ctx, deployment, options.Options)
		if len(nodes) == 0 {
			return errors.Join(append(failures, context.Cause(j.ctx))...)
		}
		result, findings := traffic.Explain(traffic.Input{Nodes: nodes, Limits: j.limits(), Miner: j.newMiner()})
		r := j.report
		r.Traffic = &render.Traffic{Result: *result, View: options.View}
		for _, failure := range failures {
			r.AddGap(HidePasswords(failure.Error(), j.Sources))
		}
		if watched := time.Duration(result.Seconds * float64(time.Second)); j.ctx.Err() != nil && watched < options.Length {
			r.AddGap(fmt.Sprintf("the window ended after %s: %v", wording.Duration(watched), context.Cause(j.ctx)))
		}
		// What the server was spared is no failure, but neither a gate nor a line of a log may pass without it.
		for i := range findings.Skipped {
			findings.Skipped[i].Refused = findings.Skipped[i].Refused || j.gates() || options.Repeats
		}
		j.addFindings(findings)
		j.judgedFewKeys = true
		return nil
	})
}
