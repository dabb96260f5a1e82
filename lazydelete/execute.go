package lazydelete

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Execute carries out a confirmed plan. It may add to the plan's Gaps and Notes.
//
// With an error the receipt tells how far it came, and what --resume has yet to
// do. It is nil if nothing was changed and nothing is left to resume.
func (p *Plan) Execute(ctx context.Context) (*Receipt, error) {
	start := time.Now()
	p.options.startPhase(p.work)
	done := &outcome{Receipt: Receipt{Left: []LeftKey{}}}
	err := p.abandon()
	for _, j := range p.jobs {
		if err == nil {
			err = p.executeJob(ctx, j, done)
		} else {
			done.Remaining += j.targets.count - j.Done
		}
	}
	if err == nil {
		err = p.reportUnsaved(done)
	}
	if err != nil && !done.matters {
		return nil, err
	}

	done.KeyLoad, done.AlreadyGone, done.PutBack = done.tally.load(), done.tally.Missing, done.tally.PutBack
	done.LeftCount = int64(len(done.Left)) + done.tally.Unlisted
	done.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	if done.LeftCount > 0 {
		p.Gaps = append(p.Gaps, fmt.Sprintf("%d of the keys could not be dealt with as planned, and are listed in the receipt", done.LeftCount))
	}
	return &done.Receipt, err
}

// outcome is the receipt in the making.
type outcome struct {
	Receipt
	tally tally
	// matters says that a failure has not left everything as it was.
	matters bool
}

func (p *Plan) executeJob(ctx context.Context, j *job, done *outcome) (err error) {
	if j.targets.count == 0 {
		return nil
	}
	if !j.resumed && !j.orphans {
		if j.journal, err = createJournal(p.options.JournalDir, j); err != nil {
			return err
		}
	}
	r := newRun(j, p.deployment, p.options)
	defer r.link.close()
	err = r.finish(ctx)
	p.deployment, p.Notes = r.link.deployment, append(p.Notes, r.notes...)

	// A refusal before the first change leaves nothing worth resuming.
	undone := errors.Is(err, errUndone)
	over := err == nil || undone || !j.resumed && !r.changed && errors.Is(err, errRefused) && j.BackupSum == ""
	if over {
		if failure := j.journal.remove(); failure != nil {
			p.Notes = append(p.Notes, fmt.Sprintf("The journal is no longer needed, but could not be removed: %v", failure))
		}
	} else {
		r.stop()
		done.Remaining += j.targets.count - j.Done
		done.ResumeFlags = "--resume"
		err = r.explainStop(err)
	}
	done.add(r)
	done.matters = done.matters || !over || r.changed && !undone || len(j.left.keys) > 0
	return err
}

// stop leaves a record that is exact even after a power cut. If it cannot, the
// records before it are enough.
func (r *run) stop() {
	r.Claimed, r.Stopped = r.Sent, true
	_ = r.journal.save(&r.progress, true)
}

func (r *run) explainStop(cause error) error {
	if errors.Is(cause, errStranger) {
		cause = fmt.Errorf("%w; if it has the same data, go on with --resume --run %s", cause, r.Run)
	}
	if r.Backup != "" && r.BackupSum == "" && r.Members == "" && r.Sent > 0 {
		return fmt.Errorf("%w; keys are hidden under tombstones until --resume saves and deletes them, or --resume --abandon puts them back", cause)
	}
	return cause
}

func (o *outcome) add(r *run) {
	o.tally.add(r.Tally)
	o.Left = append(o.Left, r.left.keys...)
	o.LongestCommandMS = max(o.LongestCommandMS, milliseconds(r.link.longest))
	if r.BackupSum != "" {
		o.Backups = append(o.Backups, r.Backup)
	}
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// abandon forgets the jobs that are given up. Their tombstones are in the plan as orphans.
func (p *Plan) abandon() error {
	for _, j := range p.abandoned {
		if j.Backup != "" && j.BackupSum == "" {
			j.discardBackup()
		} else if j.Backup != "" {
			if err := j.publishBackup(); err != nil {
				p.Notes = append(p.Notes, fmt.Sprintf("The backup of run %s stays at %s: %v", j.Run, j.partialBackup(), err))
			}
		}
		if err := j.journal.remove(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) reportUnsaved(done *outcome) error {
	for _, j := range p.unsaved {
		r := &run{job: j, link: new(link)}
		for t, err := range j.targets.from(0) {
			if err != nil {
				return err
			}
			r.leave(&t, LeftUnsaved, "", "")
		}
		done.add(r)
	}
	return nil
}
