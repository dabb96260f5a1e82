package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"redisops/internal/conn"
	"redisops/internal/wording"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// Execute carries out a confirmed plan. It may add to the plan's Gaps and Notes.
//
// With an error the receipt tells how far it came, and what --resume has yet to
// do. It is nil if nothing was changed and nothing is left to resume.
func (p *Plan) Execute(ctx context.Context) (*Receipt, error) {
	start := time.Now()
	p.options.StartPhase(p.work)
	done := &outcome{Receipt: Receipt{Left: []LeftKey{}, Evicted: new(int64)}}
	err := p.abandon(ctx, done)
	for _, j := range p.jobs {
		if err == nil {
			err = p.executeJob(ctx, j, done)
		} else {
			done.Remaining += j.remaining()
		}
	}
	if err == nil {
		err = p.listUnsaved(done)
	}
	if err != nil && !done.matters {
		return nil, err
	}

	done.KeyLoad = loadOf(&done.tally)
	done.AlreadyGone, done.Spared, done.PutBack = done.tally.Missing, done.tally.Spared, done.tally.PutBack
	done.LeftCount = int64(len(done.Left)) + done.tally.Unlisted
	done.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	if done.Lost > 0 {
		p.Gaps = append(p.Gaps, wording.Plural(done.Lost, "key")+" disappeared before being saved in the backup: see the receipt")
	}
	if others := done.LeftCount - done.Lost; others > 0 {
		p.Gaps = append(p.Gaps, wording.Plural(others, "key")+" could not be changed as planned: see the receipt")
	}
	return &done.Receipt, err
}

// outcome is the receipt in the making.
type outcome struct {
	Receipt
	tally journal.Tally
	// matters says that something was changed or is left to resume, so even a failed run needs a receipt.
	matters bool
}

func (p *Plan) executeJob(ctx context.Context, j *job, done *outcome) error {
	if j.Keys == 0 {
		return nil
	}
	if j.origin == planned {
		if err := j.Store(p.options.JournalDir); err != nil {
			return err
		}
	}
	r := newRun(j, p.deployment, p.options)
	defer r.link.Close()
	err := r.finish(ctx, p.options.JournalDir)
	p.deployment = r.link.Deployment()
	p.Notes = append(p.Notes, r.notes...)

	// A refusal before the first change leaves nothing worth resuming.
	undone := errors.Is(err, errUndone)
	refusedAtOnce := j.origin != resumed && !r.changed && errors.Is(err, conn.ErrRefusal) && j.Checkpoint().Sum == ""
	over := err == nil || undone || refusedAtOnce
	if !over {
		j.Stop()
		done.Remaining += j.remaining()
		done.ResumeFlags = "--resume"
	} else if failure := j.Remove(); failure != nil {
		p.Notes = append(p.Notes, fmt.Sprintf("The journal is no longer needed, but could not be removed: %v", failure))
	}
	done.add(j)
	done.LongestCommandMS = max(done.LongestCommandMS, r.link.LongestMS())
	done.Evicted = AddEvicted(done.Evicted, r.link)
	done.matters = done.matters || !over || r.changed && !undone || len(j.Left()) > 0
	return explainStop(j, err)
}

// explainStop adds the next step to the error that ended a run, if there was one.
func explainStop(j *job, cause error) error {
	switch {
	case errors.Is(cause, tombstones.ErrCannotRename):
		choices := `  - use --method unlink, which frees each key in the background without renaming it; or
  - use --in-place, which empties a key under its own name: readers see it shrink, and new writes to it can be lost`
		if j.Backup != "" {
			choices = "  - leave out --backup, which must hide a key from writers to save it"
		}
		return fmt.Errorf("%w\nKeys are renamed to KEY:redisops-* before they are saved or emptied. You can:\n"+
			"  - grant +renamenx and a key pattern that covers those names, or connect past the proxy; or\n%s", cause, choices)
	case isDiskFull(cause) && errors.Is(cause, errUndone):
		return fmt.Errorf("%w; free some disk space, then run this again", cause)
	case isDiskFull(cause):
		cause = fmt.Errorf("%w; free some disk space, then go on with --resume", cause)
	case errors.Is(cause, conn.ErrOtherServer):
		cause = fmt.Errorf("%w; if it has the same data, go on with --resume --run %s", cause, j.Run)
	case errors.Is(cause, conn.ErrUnconfirmed):
		return fmt.Errorf("%w; when the failover has ended, run --resume on the primary to check the keys again", cause)
	}
	if cause != nil && !errors.Is(cause, errUndone) && j.Backup != "" && !j.keepsKeys() && j.AnyUnderWay() {
		return fmt.Errorf("%w; some keys are hidden until --resume saves and deletes them, or --resume --abandon puts them back", cause)
	}
	return cause
}

// isDiskFull includes a quota and a limit on file size.
func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

func (o *outcome) add(j *job) {
	o.tally.Add(j.Tally())
	for _, key := range j.Left() {
		o.list(key)
	}
	if j.Checkpoint().Sum != "" {
		o.Backups = append(o.Backups, j.Backup)
	}
}

func (o *outcome) list(key journal.Left) {
	reason := LeftReason(key.Reason)
	o.Left = append(o.Left, LeftKey{DB: key.DB, Key: key.Key, Reason: reason, Detail: key.Detail, Tombstone: key.Tombstone})
	if reason == LeftLost {
		o.Lost++
	}
}

func (p *Plan) listUnsaved(done *outcome) error {
	for _, j := range p.unsaved {
		for t, err := range j.Targets.From(0) {
			if err != nil {
				return err
			}
			j.leave(&t, LeftUnsaved, "", "")
		}
		done.add(j)
	}
	return nil
}
