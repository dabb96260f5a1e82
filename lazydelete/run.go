package lazydelete

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"redisops/internal/conn"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
	"redisops/lazydelete/internal/tombstones"
)

// mostFreedBytes bounds the memory that one batch of whole keys frees.
const mostFreedBytes = 4 << 20

// run is one process's work on a job.
type run struct {
	job     *job
	link    *conn.Link
	guard   *guard
	remover *tombstones.Remover
	meter   *meter
	// freeing is the length of the next batch of tombstones.
	freeing *conn.BatchSize
	// tally counts what became of the keys under way, until the journal takes it over.
	tally journal.Tally
	// endFile, if set, makes the backup whole. That comes before the last key is settled.
	endFile func() error
	// notes say what could not be done the usual way.
	notes []string
	// changed says that a command which changes a key may have run.
	changed bool
}

func newRun(j *job, deployment *conn.Deployment, options *Options) *run {
	r := &run{
		job: j, link: conn.NewLink(deployment, j.DB, primaries.ClientName(j.Run), options.LinkOptions),
		meter: &meter{progress: options.Progress}, freeing: conn.NewBatchSize(firstBatchKeys, mostBatchKeys),
	}
	r.remover = &tombstones.Remover{Link: r.link, Run: j.Run, Notef: r.notef, Removed: r.meter.showElements}
	r.link.Meet = func(ctx context.Context, connection *conn.Conn) error {
		err := primaries.Admit(ctx, deployment.Mode, connection, j.Servers(), j.DescendsTo)
		if err == nil {
			j.Meet(connection.Server.RunID)
		}
		return err
	}
	return r
}

// finish does all that remains of the job.
func (r *run) finish(ctx context.Context, journalDir string) error {
	if err := r.prepare(ctx, journalDir); err != nil {
		return err
	}
	var err error
	switch {
	case r.job.remaining() == 0:
	case r.job.Backup != "":
		err = r.saveAndChange(ctx)
	case r.job.Expire != nil:
		err = r.expireAll(ctx)
	default:
		err = r.removeAll(ctx)
	}
	if err != nil {
		return err
	}
	if err := r.recheck(ctx); err != nil {
		return err
	}
	met := len(r.job.Servers())
	if err := r.link.Confirm(ctx); err != nil {
		return err
	}
	if len(r.job.Servers()) > met && r.job.origin != orphans {
		return fmt.Errorf("%w: another server has just become the primary", conn.ErrUnconfirmed)
	}
	return nil
}

// prepare tries what the job cannot do without, so that a refusal comes before the first change.
func (r *run) prepare(ctx context.Context, journalDir string) error {
	for first, err := range r.job.Targets.From(0) {
		if err != nil {
			return err
		}
		if r.guard, err = newGuard(ctx, r.link, r.job.Conditions, first.Name); err != nil {
			return err
		}
		break
	}
	if r.job.origin != planned {
		return nil
	}
	if len(r.job.renamed) > 0 {
		if err := tombstones.TryRenaming(ctx, r.link, r.job.renamed); err != nil {
			return err
		}
	}
	return r.overtakeOthers(journalDir)
}

// overtakeOthers tells the unfinished jobs on this data set which of their keys this
// one is about to delete. It passes over a journal that --resume could not use
// either, or that is in use.
func (r *run) overtakeOthers(journalDir string) error {
	runs, err := journal.Runs(journalDir)
	for _, id := range runs {
		if id == r.job.Run || err != nil {
			continue
		}
		other, _ := journal.Claim(journalDir, id, r.job.SharesDataWith)
		if other == nil {
			continue
		}
		r.notef("Run %s on this server is unfinished: see `redisops %s SERVER --resume --dry-run`.", other.Run, other.Verb())
		if r.job.Expire == nil && other.Expire == nil && (!r.job.keepsKeys() || other.Members != "" || other.Trim != nil) {
			err = other.GiveWayTo(r.job.Targets)
		}
		other.Close()
	}
	return err
}

func (r *run) removeAll(ctx context.Context) error {
	size := r.guard.size
	if r.job.origin == orphans {
		size = r.freeing
	}
	for batch, err := range r.batches(r.job.Targets.From(r.job.Done()), size, mostFreedBytes) {
		if err != nil {
			return err
		}
		if err := r.remove(ctx, batch); err != nil {
			return err
		}
		if err := r.settle(batch); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes a batch, which is one key unless each takes a single command.
func (r *run) remove(ctx context.Context, batch []journal.Target) error {
	switch t := &batch[0]; {
	case t.Action == journal.PutBack:
		return r.putOrphansBack(ctx, batch)
	case r.job.origin == orphans:
		return r.free(ctx, r.asHidden(batch))
	case t.Action.Drains():
		return r.detachAndDrain(ctx, t)
	case t.Action.IsInPlace():
		return r.removeInPlace(ctx, t)
	}
	return r.unlink(ctx, batch)
}

// batches groups the keys that take one command each, and passes others on alone.
// A batch is bounded by size, by the memory that its keys hold, and by the room
// that its commands need on the server. It is valid until the next.
func (r *run) batches(targets iter.Seq2[journal.Target, error], size *conn.BatchSize, mostBytes int64) iter.Seq2[[]journal.Target, error] {
	return func(yield func([]journal.Target, error) bool) {
		var batch []journal.Target
		var bytes, room int64
		for t, err := range targets {
			if err != nil {
				yield(nil, err)
				return
			}
			held := max(0, t.Bytes)
			if t.Action.SetsTTL() {
				held = 0 // its value is not touched
			}
			bytes += held
			room -= r.roomFor(&t)
			joins := len(batch) > 0 && t.Action.Joins(batch[0].Action) && len(batch) < size.Next() && bytes <= mostBytes && room >= 0
			if !joins {
				if len(batch) > 0 && !yield(batch, nil) {
					return
				}
				batch, bytes, room = batch[:0], held, r.link.Budget()-r.roomFor(&t)
			}
			batch = append(batch, t)
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// roomFor is about the memory that a server needs while it runs a batch's command
// for t. A name stands in its query buffer, its arguments and its Lua, and so does
// a value on its way out.
func (r *run) roomFor(t *journal.Target) int64 {
	const copies, bookkeeping = 3, 256
	room := copies*int64(len(t.Name)) + bookkeeping
	if r.job.Backup != "" && r.job.Expire == nil {
		room = 2*room + copies*max(0, t.Bytes)
	}
	return room
}

// change applies c to a batch of planned keys under their own names. The journal
// hears of them before the server does, and no key is ever sent a second change,
// since that could hit a value written after the first.
func (r *run) change(ctx context.Context, batch []journal.Target, c *change) ([]*attempt, error) {
	attempts := attemptsOn(batch)
	for _, a := range attempts {
		if r.job.InDoubt(a.Index) && !c.repeatable {
			a.verdict = unanswered
		}
	}
	fresh := having(unsent, attempts)
	if r.job.origin == resumed && !c.repeatable {
		if err := r.guard.look(ctx, fresh, reading{lengths: true}); err != nil {
			return nil, err
		}
		for _, a := range having(fits, fresh) {
			a.verdict = unsent
		}
	}
	err := r.guard.apply(ctx, fresh, c, func() error {
		if c.ready != nil {
			if err := c.ready(); err != nil {
				return err
			}
		}
		return r.job.Announce(batch)
	})
	for _, a := range fresh {
		if a.verdict == fits || a.verdict == unanswered {
			r.changed = true
		} else {
			r.job.Untouched(a.Index)
		}
	}
	return attempts, err
}

// account counts or lists a key that the guard has left as it was.
func (r *run) account(a *attempt) {
	switch a.verdict {
	case missing:
		r.tally.Missing++
	case spared:
		r.tally.Spared++
	case replaced:
		r.job.leave(a.Target, LeftChanged, "", "")
	case written:
		r.job.leave(a.Target, LeftBusy, "", "")
	case refused:
		r.job.leave(a.Target, LeftRefused, a.refusal.Error(), "")
	}
}

// settleDoubts looks at keys whose change has no known outcome, and returns those
// that do not exist. One that does may be the old key or a new one, so it stays.
func (r *run) settleDoubts(ctx context.Context, doubtful []*attempt) (absent []*attempt, err error) {
	if err := r.guard.look(ctx, doubtful, reading{}); err != nil {
		return nil, err
	}
	for _, a := range doubtful {
		switch a.verdict {
		case missing:
			absent = append(absent, a)
		case spared:
			r.account(a)
		default:
			r.job.leave(a.Target, LeftUncertain, "", "")
		}
	}
	return absent, nil
}

// settle records that a batch needs nothing more.
func (r *run) settle(batch []journal.Target) error {
	for i := range batch {
		r.meter.showKey(&batch[i])
	}
	end := batch[len(batch)-1].Index + 1
	if r.endFile != nil && end == r.job.Keys && r.job.Checkpoint().Saved < end {
		if err := r.endFile(); err != nil {
			return err
		}
	}
	return r.job.Settle(end, r.takeTally())
}

func (r *run) takeTally() journal.Tally {
	tally := r.tally
	r.tally = journal.Tally{}
	return tally
}

func (r *run) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}
