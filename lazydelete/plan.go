// Package lazydelete deletes keys without stalling their server, and puts them
// back. It is the only package that writes to a server.
//
// Start at [NewPlan], which only reads, and [Plan.Execute]. [Resume] plans the
// rest of what earlier runs left, and [OpenRestore] loads a backup.
//
// Two rules keep what an application writes meanwhile safe. A command that names
// a key under its own name is sent at most once, after the journal has heard of
// it. All else is done to a [keyspace.Tombstone], and can be repeated at will.
package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keylist"
	"redisops/internal/keyspace"
)

// Method says how keys are deleted.
type Method string

// The methods.
const (
	// Auto unlinks small keys, and renames and drains large collections.
	Auto Method = "auto"
	// Scan is Auto, but drains every hash, set and sorted set with a cursor.
	Scan Method = "scan"
	// Unlink drains nothing.
	Unlink Method = "unlink"
)

// DefaultRetryFor outlasts a cluster's failover under default settings.
const DefaultRetryFor = 30 * time.Second

// Options say how a server is treated, whatever is done on it.
type Options struct {
	// MaxLoad is in percent of each server's main thread.
	MaxLoad int
	// IgnoreLag goes on while replicas are behind.
	IgnoreLag bool
	// RetryFor is how long to wait for a server that is out of reach.
	RetryFor time.Duration
	// JournalDir is where deletions keep their journals.
	JournalDir string
	// Progress must be set. Each phase counts in it from zero.
	Progress *keyspace.Progress
	// Notify, if set, is told why work is held up, and not the same twice running.
	Notify func(message string)

	notified string
}

func (o *Options) notify(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); o.Notify != nil && message != o.notified {
		o.notified = message
		o.Notify(message)
	}
}

func (o *Options) startPhase(total int64) {
	o.Progress.Done.Store(0)
	o.Progress.Total.Store(total)
}

// Request says which keys are to go, and how.
type Request struct {
	// Names, if set, lists the keys. Otherwise they are found by a scan.
	Names func(take func(keylist.Row) error) error
	// Filter selects among them. Its DB is nil unless the user named a database.
	Filter keyspace.Filter
	Method Method
	Limits keyspace.Limits
	// InPlace drains keys under their own names, for servers that refuse to rename.
	InPlace bool
	// Members, unless empty, is a glob: only the members that match it are removed.
	Members string
	// Backup, unless empty, is the file to save everything to first.
	Backup string
	// Top is how many keys the plan lists by name.
	Top int
}

// Plan is a fixed set of keys, and what is to be done to each. Close it when done.
type Plan struct {
	// Description is for the user to confirm.
	Description *Description
	// Gaps say why the plan may lack keys that were meant, and Notes what else was left out.
	Gaps, Notes []string

	deployment *conn.Deployment
	options    *Options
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
	servers, err := surveyServers(ctx, deployment)
	if err != nil {
		return nil, err
	}
	j, err := newJob(servers, request.Backup)
	if err != nil {
		return nil, err
	}
	p := &Plan{deployment: deployment, options: options, jobs: []*job{j}}
	defer p.closeAfter(&err)
	if request.Members != "" {
		j.Members = keyspace.Spell([]byte(request.Members))
	}

	found := &selection{plan: p, request: &request, servers: servers, job: j}
	if err := found.collect(ctx); err != nil {
		return nil, err
	}
	if err := j.seal(); err != nil {
		return nil, err
	}
	if err := p.describe(ctx, servers, request.Top); err != nil {
		return nil, err
	}
	p.Description.NotFound = found.notFound
	return p, nil
}

func (r *Request) check() error {
	switch {
	case r.Method != Auto && r.Method != Scan && r.Method != Unlink:
		return fmt.Errorf("--method %q is not known: use auto, scan or unlink", r.Method)
	case r.Method == Unlink && (r.Members != "" || r.InPlace):
		return errors.New("--method unlink deletes whole keys at once, so it goes with neither --members nor --in-place")
	case r.InPlace && r.Backup != "" && r.Members == "":
		return errors.New("--backup needs to rename a key to save it safely, which --in-place rules out: drop one of them")
	}
	return nil
}

// actionFor chooses how a key of known type goes. A collection that cannot be
// shown to be small counts as large.
func (r *Request) actionFor(k *keyspace.Key) action {
	measured := k.Known.Has(keyspace.FieldBytes) || k.Known.Has(keyspace.FieldLength) && k.Type != keyspace.TypeStream
	large := isCollection(k.Type) && (r.Limits.Over(k) || !measured)
	scanned := r.Method == Scan && hasMembers(k.Type)
	switch {
	case r.Members != "":
		return actMembers
	case r.Method == Unlink && large && k.Type == keyspace.TypeStream:
		return actUnlinkStream
	case r.Method == Unlink || !large && !scanned:
		return actUnlink
	case r.InPlace:
		return actInPlace
	case scanned:
		return actScan
	}
	return actDrain
}

func (r *Request) targetFor(k *keyspace.Key) target {
	t := target{name: string(k.Name), kind: k.Type, action: r.actionFor(k), bytes: unknown, length: unknown, estimated: k.Estimated}
	if k.Known.Has(keyspace.FieldBytes) {
		t.bytes = k.Bytes
	}
	if k.Known.Has(keyspace.FieldLength) {
		t.length = k.Length
	}
	return t
}

// newJob starts an empty list of targets.
func newJob(servers *servers, backup string) (j *job, err error) {
	j = &job{
		header:   header{Run: newRunID(), Started: time.Now().UTC().Truncate(time.Second), Server: servers.name, Lineage: servers.lineage},
		progress: progress{Servers: slices.Clone(servers.runIDs)},
	}
	if backup != "" {
		if err := checkBackupPath(backup); err != nil {
			return nil, err
		}
		if j.Backup, err = filepath.Abs(backup); err != nil {
			return nil, err
		}
	}
	j.spool, err = newSpool()
	return j, err
}

// seal ends the list of targets.
func (j *job) seal() (err error) {
	if err = j.spool.dropDuplicates(hashesPerPass); err == nil {
		j.targets, err = j.spool.list()
	}
	return err
}

// Empty reports whether executing the plan would change nothing.
func (p *Plan) Empty() bool {
	return p.Description.Keys == 0 && len(p.abandoned) == 0 && !slices.ContainsFunc(p.jobs, func(j *job) bool { return j.resumed })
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
