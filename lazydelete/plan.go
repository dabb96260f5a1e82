// Package lazydelete deletes keys, gives them TTLs or trims them, without stalling their
// server or filling its memory. With package restore, which undoes that, it is all that
// writes to a server.
//
// Start at [NewPlan], which only reads, and [Plan.Execute]. [Resume] plans the
// rest of what earlier runs left.
//
// Two rules keep what an application writes meanwhile safe. A command that names
// a key under its own name is sent at most once, after the journal has heard of
// it, and runs only if the key is still as planned. All else is done to a
// [keyspace.Tombstone], and can be repeated at will.
package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
)

// Options say how a server is treated, whatever is done on it.
type Options struct {
	conn.LinkOptions
	// JournalDir is where deletions keep their journals.
	JournalDir string
	// Progress must be set. Each phase counts in it from zero.
	Progress *keyspace.Progress
}

// StartPhase sets the progress to none of total.
func (o *Options) StartPhase(total int64) {
	o.Progress.Done.Store(0)
	o.Progress.Total.Store(total)
}

// DefaultJournalDir follows the XDG rules for state that should survive a restart.
func DefaultJournalDir() (string, error) { return journal.DefaultDir() }

// Plan is a fixed set of keys, and what is to be done to each. Close it when done.
type Plan struct {
	// Description is for the user to confirm.
	Description *Description
	// Gaps say why the plan may lack keys that were meant, and Notes what else was left out.
	Gaps, Notes []string

	deployment *conn.Deployment
	options    *Options
	servers    *primaries.Survey
	jobs       []*job
	// abandoned are jobs to give up, and unsaved the tombstones that nothing may be done to.
	abandoned []*job
	unsaved   []*job
	// work is the total of the progress bar.
	work int64
}

// NewPlan finds and measures the keys of a request. It changes nothing.
func NewPlan(ctx context.Context, deployment *conn.Deployment, request Request, options *Options) (_ *Plan, err error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	if err := checkBackupPath(request.Backup, options.JournalDir); err != nil {
		return nil, err
	}
	servers, err := primaries.Ask(ctx, deployment)
	if err != nil {
		return nil, err
	}
	if request.Expire != nil {
		if err := request.Expire.refuseBeforeScan(servers); err != nil {
			return nil, err
		}
	}
	if request.Filter.Idle > 0 && servers.ReadsCountAsUse {
		if request.InPlace || request.Members != "" || request.Trim != nil {
			return nil, errors.New("on this server, reading a key's elements resets its idle time, so --idle cannot be tested again " +
				"before they are removed: list the keys with `redisops keys --idle`, and give the list to --from")
		}
		servers.NoLengths = "on this server that would reset the idle times by which the keys are chosen"
	}
	if request.Filter.Idle > 0 && !request.IgnoreReplicaReads {
		if err := servers.RuleOutReplicaReads(ctx, deployment); err != nil {
			return nil, fmt.Errorf("--idle sees only the reads on the primary, so it could choose keys that are in use: %w. "+
				"If your applications do not read these keys from replicas, add --ignore-replica-reads", err)
		}
	}
	p := &Plan{deployment: deployment, options: options, servers: servers}
	defer p.closeAfter(&err)
	found := &selection{plan: p, request: &request}
	if found.draft, err = newDraft(servers, request.Backup); err != nil {
		return nil, err
	}
	found.recordRequest(ctx)
	var cuts *PlannedTrim
	err = cmp.Or(found.collect(ctx), found.queues.refusal(&request))
	if err == nil && request.Trim != nil {
		cuts, err = found.planCuts(ctx)
	}
	j, failure := found.draft.seal(servers, planned)
	p.jobs = []*job{j}
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if err := p.describe(ctx, request.Top); err != nil {
		return nil, err
	}
	p.Description.NotFound, p.Description.ListedFrom, p.Description.Queues = found.missing.count, found.otherSources, found.queues.list
	p.Description.Trim = cuts
	if found.expiries != nil {
		err = found.expiries.describe()
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// readingLink is for a plan's own questions, which put no load on replicas.
func (p *Plan) readingLink(db int, run string, retryFor time.Duration) *conn.Link {
	options := p.options.LinkOptions
	options.IgnoreLag, options.RetryFor = true, retryFor
	return conn.NewLink(p.deployment, db, primaries.ClientName(run), options)
}

// Empty reports whether executing the plan would change nothing.
func (p *Plan) Empty() bool {
	return p.Description.Keys == 0 && len(p.abandoned) == 0 && !slices.ContainsFunc(p.jobs, func(j *job) bool { return j.origin == resumed })
}

// Close frees the plan's files, and lets other processes resume its jobs.
func (p *Plan) Close() {
	for _, j := range slices.Concat(p.jobs, p.abandoned, p.unsaved) {
		j.close()
	}
}

func (p *Plan) closeAfter(failure *error) {
	if *failure != nil {
		p.Close()
	}
}
