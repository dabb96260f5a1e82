package keyspace

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Pass describes one reading of a deployment.
type Pass struct {
	// Sources are the deployment's shards.
	Sources []Source
	Filter  Filter
	// Parallel bounds how many sources are read at once; 0 means all.
	Parallel int
	// Progress may be nil.
	Progress *Progress
	// AllowCopies sums sources even when they evidently hold the same data.
	AllowCopies bool
}

// Summary tells what a [Walk] read.
type Summary struct {
	// Shards are in the order of the sources.
	Shards []*Shard
}

// Walk reads the sources side by side and shows every selected key to each
// observer. Keys of one shard keep their order, though a [Preparer] may reorder a batch.
//
// A source that fails, or is stopped by ctx, leaves a gap in its shard, and the
// result is partial. Walk returns an error only when there is no result: no
// source could be read at all, or two of them are copies of one data set.
func Walk(ctx context.Context, pass Pass, observers ...Observer) (*Summary, error) {
	needs := pass.Filter.Needs()
	for _, observer := range observers {
		needs = needs.Union(observer.Needs())
	}
	if pass.Progress == nil {
		pass.Progress = new(Progress)
	}

	summary := &Summary{Shards: make([]*Shard, len(pass.Sources))}
	sketches := make([]*nameSketch, len(pass.Sources))
	failures := make([]error, len(pass.Sources))
	reading, stop := context.WithCancel(ctx)
	defer stop()
	copies := &copyWatch{stop: stop, latest: make([]*shardSample, len(pass.Sources))}
	sorted := sortObservers(observers)
	var scans errgroup.Group
	if pass.Parallel > 0 {
		scans.SetLimit(pass.Parallel)
	}
	for i, source := range pass.Sources {
		summary.Shards[i] = &Shard{Index: i, Name: source.Name()}
		if len(pass.Sources) > 1 && !pass.AllowCopies {
			sketches[i] = new(nameSketch)
		}
		scans.Go(func() error {
			sink := &Sink{Shard: summary.Shards[i], Needs: needs, Filter: &pass.Filter, Progress: pass.Progress}
			sink.names, sink.copies, sink.observers = sketches[i], copies, sorted
			scan := func() { failures[i] = sink.fillFrom(reading, source) }
			if len(sorted.others) == 0 {
				scan()
			} else {
				runRelay(runnersFor(len(pass.Sources)), sink, sorted, scan)
			}
			if sink.names != nil {
				copies.report(sink.Shard, sink.names, true)
			}
			return nil
		})
	}
	_ = scans.Wait() // failures holds the errors: one shard's must not stop the others

	if copies.refusal != nil {
		return nil, copies.refusal
	}
	if err := summary.recordFailures(ctx, failures); err != nil {
		return nil, err
	}
	summary.noteMissingShards(sketches)
	return summary, nil
}

// runnersFor gives each shard two runners, so that it is read while it is observed.
// A lone shard has a third for preparing, if there is a processor for that.
func runnersFor(shards int) int {
	if shards == 1 && runtime.GOMAXPROCS(0) > 2 {
		return 3
	}
	return 2
}

// recordFailures turns the sources' errors into gaps, or into one error if no
// source gave anything.
func (s *Summary) recordFailures(ctx context.Context, failures []error) error {
	var unread []error
	for i, err := range failures {
		if err == nil {
			continue
		}
		shard := s.Shards[i]
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			shard.Gapf("stopped early: %v", context.Cause(ctx))
			continue
		}
		shard.Gaps = append(shard.Gaps, err.Error())
		if shard.Scanned == 0 {
			unread = append(unread, fmt.Errorf("%s: %w", shard.Name, err))
		}
	}
	if len(unread) < len(failures) {
		return nil
	}
	return errors.Join(unread...)
}

// Complete reports whether every shard was read to its end, or to the end of
// the sample that was asked for.
func (s *Summary) Complete() bool {
	for _, shard := range s.Shards {
		if len(shard.Gaps) > 0 {
			return false
		}
	}
	return true
}

// Sampled reports whether any shard was only sampled.
func (s *Summary) Sampled() bool {
	for _, shard := range s.Shards {
		if shard.Sampled {
			return true
		}
	}
	return false
}

// Scale is the factor from what the observers saw to the whole deployment: 1,
// unless the scan was sampled. One factor serves because every shard gives the
// same share of its keys.
func (s *Summary) Scale() float64 {
	var seen, whole float64
	for _, shard := range s.Shards {
		seen += float64(shard.Keys)
		whole += float64(shard.Keys) * shard.Scale()
	}
	if seen == 0 {
		return 1
	}
	return whole / seen
}

// Scale is the factor from what the observers saw of the shard to all of it.
func (s *Shard) Scale() float64 {
	if !s.Sampled || s.Covered == nil || *s.Covered <= 0 {
		return 1
	}
	return 1 / *s.Covered
}
