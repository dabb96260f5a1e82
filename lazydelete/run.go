package lazydelete

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

const (
	// A batch of whole keys is bounded by time, by count and by the memory it frees.
	firstBatchKeys = 32
	mostBatchKeys  = 2000
	mostBatchBytes = 4 << 20
)

// run is one process's work on a job.
type run struct {
	*job
	link    *link
	options *Options
	keys    *conn.BatchSize
	// notes say what could not be done the usual way.
	notes []string
	// changed says that a command which changes a key may have run.
	changed bool
	// synced and syncedAt are Sent and the time at the last sync.
	synced   int64
	syncedAt time.Time
	// shown is how much of the current key the progress bar has counted.
	shown int64
	// These are set once the server has refused EVAL, the NOVALUES of HSCAN,
	// PEXPIRETIME, or an UNLINK of many keys.
	noScripts, noNoValues, noExpireTime, noMultiKey bool
}

func newRun(j *job, deployment *conn.Deployment, options *Options) *run {
	r := &run{job: j, options: options, link: newLink(deployment, j.DB, j.Run, options), keys: conn.NewBatchSize(firstBatchKeys, mostBatchKeys)}
	r.link.meet = r.meetServer
	return r
}

// meetServer lets a job go on at a new primary only if that has its data set.
// A cluster and sentinels vouch for theirs.
func (r *run) meetServer(ctx context.Context, connection *conn.Conn) error {
	id := connection.Server.RunID
	if id == "" || slices.Contains(r.Servers, id) {
		return nil
	}
	lineage, err := lineageOf(ctx, connection)
	if err != nil {
		return err
	}
	if r.link.deployment.Mode == conn.ModeStandalone && len(r.Servers) > 0 && !r.descendsTo(lineage) {
		return errStranger
	}
	r.meet(id)
	return nil
}

// finish does all that remains of the job.
func (r *run) finish(ctx context.Context) error {
	if err := r.rehearse(ctx); err != nil {
		return err
	}
	err := r.overtakeOthers()
	if err != nil {
		return err
	}
	if r.Backup != "" {
		err = r.saveAndRemove(ctx)
	} else {
		err = r.eachBatch(r.targets.from(r.Done), func(batch []target) error { return r.commit(batch, r.remove(ctx, batch)) })
	}
	if err != nil {
		return err
	}
	if !r.link.survey(ctx) {
		r.notef("Not every replica has confirmed the last changes yet.")
	}
	return r.recheck(ctx)
}

// remove deletes a batch, which is one key unless each takes a single command.
func (r *run) remove(ctx context.Context, batch []target) error {
	switch t := &batch[0]; {
	case t.action == actPutBack:
		return r.putBack(ctx, batch)
	case r.orphans:
		return r.reclaim(ctx, batch)
	case t.action.drains():
		return r.detachAndDrain(ctx, t)
	case t.action.inPlace():
		return r.removeInPlace(ctx, t)
	}
	return r.unlink(ctx, batch)
}

// eachBatch groups the keys that take one command each, and passes others on alone.
func (r *run) eachBatch(targets iter.Seq2[target, error], handle func(batch []target) error) error {
	var batch []target
	var bytes int64
	for t, err := range targets {
		if err != nil {
			return err
		}
		joins := len(batch) == 0 || t.action == batch[0].action && (t.action == actUnlink || t.action == actPutBack) &&
			len(batch) < r.keys.Next() && bytes+t.bytes <= mostBatchBytes
		if !joins {
			if err := handle(batch); err != nil {
				return err
			}
			batch, bytes = batch[:0], 0
		}
		batch, bytes = append(batch, t), bytes+max(0, t.bytes)
	}
	if len(batch) == 0 {
		return nil
	}
	return handle(batch)
}

// announcing returns the sender for commands that change planned keys under
// their own names. The journal hears of them before the server does.
func (r *run) announcing(batch []target) sender {
	return r.link.once(func() error { return r.announce(batch[len(batch)-1].index + 1) })
}

// announce records that keys before end may change from now on.
func (r *run) announce(end int64) error {
	before := r.progress
	r.Sent = max(r.Sent, end)
	r.forgetUnsentBefore(end)
	sync := r.Sent > r.Claimed || r.Stopped
	if sync {
		// Claiming a little ahead spares most syncs. Without a boot ID nobody could
		// tell later that the finer records are whole, so the claim stays exact.
		var ahead int64
		if bootID() != "" && !r.syncedAt.IsZero() {
			done := r.Sent - r.synced
			ahead = min(2*done, done*int64(syncEvery)/int64(max(time.Since(r.syncedAt), 1)))
		}
		r.Claimed, r.Stopped = max(r.Claimed, r.Sent+ahead), false
		r.synced, r.syncedAt = r.Sent, time.Now()
	}
	if err := r.journal.save(&r.progress, sync); err != nil {
		r.progress = before
		return err
	}
	return nil
}

// ran reports whether the command for t may have changed it, and otherwise
// notes that t can safely be tried again.
func (r *run) ran(t *target, cmd redis.Cmder) bool {
	if didNotRun(cmd) {
		r.markUnsent(t.index)
		return false
	}
	r.changed = true
	return true
}

// commit records a batch as settled, unless its removal failed.
func (r *run) commit(batch []target, failure error) error {
	if failure != nil {
		return failure
	}
	r.Done, r.Detached, r.Pass = batch[len(batch)-1].index+1, false, pass{}
	r.forgetUnsentBefore(r.Done)
	r.showDone(batch)
	return r.journal.save(&r.progress, false)
}

// leave puts a key on the receipt as needing attention. Its tombstone, if one stays, is named too.
func (r *run) leave(t *target, reason LeftReason, detail, tombstone string) {
	key := LeftKey{DB: r.DB, Key: keyspace.Spell([]byte(t.name)), Reason: reason, Detail: detail}
	if tombstone != "" && tombstone != t.name {
		key.Tombstone = keyspace.Spell([]byte(tombstone))
	}
	if r.left.has(t.name) {
		return
	}
	if !r.left.add(key) {
		r.Tally.Unlisted++
		return
	}
	_ = r.journal.append(record{Left: &key}, false) // the error sticks, and stops the next change
}

func (r *run) notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}

// exist tells which of the named keys there are.
func (r *run) exist(ctx context.Context, names ...string) ([]bool, error) {
	cmds := make([]redis.Cmder, len(names))
	for i, name := range names {
		cmds[i] = redis.NewIntCmd(ctx, "EXISTS", name)
	}
	if err := r.link.repeat(ctx, cmds...); err != nil {
		return nil, err
	}
	found := make([]bool, len(names))
	for i, cmd := range cmds {
		if cmd.Err() != nil {
			return nil, refusal(cmd)
		}
		found[i] = intOf(cmd) > 0
	}
	return found, nil
}
