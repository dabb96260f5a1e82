package lazydelete

import (
	"context"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// memberGlob is the glob of --members, or empty for all.
func (j *job) memberGlob() string {
	glob, _ := keyspace.ParseName(j.Members) // it was spelled by this package
	return string(glob)
}

// sweep removes the members that match, or all, as one cursor comes by them.
func (p pass) sweep(ctx context.Context) error {
	t, at := p.key, p.job.Pass()
	continued := at.Begun
	for size := tombstones.NewBatches(p.link, t); !at.Finished; {
		n := size.NextPage()
		scan := p.remover.ScanMembers(ctx, t.Type, t.Name, at.Cursor, n, p.job.memberGlob())
		if err := p.link.Repeat(ctx, scan); err != nil {
			return err
		}
		if p.remover.LacksNoValues(t.Type, scan) {
			continue
		}
		if err := p.endIfRefused(ctx, scan); err != nil {
			return err
		}
		server := p.link.Last().Process
		if at.Cursor != 0 && at.Server != server {
			// A cursor means nothing to another process. Starting over is still the one
			// pass that was asked for, unless members have had time to be written again.
			if continued || t.Action == journal.InPlace {
				return p.leaveAs(LeftUnfinished, "")
			}
			at = journal.Pass{}
			continue
		}
		continued = false
		size.Observe(n)
		p.meter.showElements(t, int64(n))
		page, cursor := size.Members(scan)
		at = journal.Pass{Cursor: cursor, Server: server, Finished: cursor == 0}
		if err := p.removePage(ctx, size, page, 2*n, at); err != nil {
			return err
		}
	}
	return nil
}

// removePage removes the members of a page, so many at a time.
func (p pass) removePage(ctx context.Context, size *tombstones.Batches, page []string, most int, next journal.Pass) error {
	for len(page) > 0 {
		members := size.Leading(page, min(most, mostStepArguments))
		page = page[len(members):]
		next.InFlight = len(page) > 0 // a run that stops here has not dealt with the whole page
		if _, err := p.stepCommand(ctx, next, 0, tombstones.Removal(p.key.Type, p.key.Name, members)...); err != nil {
			return err
		}
	}
	return nil
}

// emptyList removes as many items from the head as the list has now.
func (p pass) emptyList(ctx context.Context) error {
	length := redis.NewCmd(ctx, "LLEN", p.key.Name)
	if err := p.read(ctx, length); err != nil {
		return err
	}
	for size, left := tombstones.NewBatches(p.link, p.key), conn.IntOf(length); left > 0; {
		n := min(int64(size.Next()), left)
		if _, err := p.stepCommand(ctx, journal.Pass{}, n, "LTRIM", p.key.Name, n, -1); err != nil {
			return err
		}
		left -= n
		size.Observe(int(n))
		p.meter.showElements(p.key, n)
	}
	return nil
}

// emptyStream removes the entries that the stream has now, and then the stream
// itself unless more have come.
func (p pass) emptyStream(ctx context.Context) error {
	newest := redis.NewXMessageSliceCmd(ctx, "XREVRANGE", p.key.Name, "+", "-", "COUNT", 1)
	if err := p.read(ctx, newest); err != nil {
		return err
	}
	if entries := newest.Val(); len(entries) > 0 {
		if err := p.emptyStreamTo(ctx, entries[0].ID); err != nil {
			return err
		}
	}
	length := redis.NewCmd(ctx, "XLEN", p.key.Name)
	if err := p.read(ctx, length); err != nil || conn.IntOf(length) > 0 {
		return err
	}
	_, err := p.step(ctx, journal.Pass{}, p.unlinkingStream(), p.guard.apply, func([]any) int64 { return 0 })
	return err
}

func (p pass) emptyStreamTo(ctx context.Context, lastID string) error {
	name := p.key.Name
	for size := tombstones.NewBatches(p.link, p.key); ; {
		n := size.Next() + streamNodeEntries
		removed, err := p.stepCommand(ctx, journal.Pass{}, 0, "XTRIM", name, "MINID", "~", lastID, "LIMIT", n)
		if err != nil {
			return err
		}
		if removed == 0 && p.link.Last().Connected() {
			break
		}
		size.Observe(n)
		p.meter.showElements(p.key, removed)
	}
	if _, err := p.stepCommand(ctx, journal.Pass{}, 0, "XTRIM", name, "MINID", lastID); err != nil {
		return err
	}
	_, err := p.stepCommand(ctx, journal.Pass{}, 0, "XDEL", name, lastID)
	return err
}

// streamNodeEntries is added to the limit of an XTRIM with "~", which removes whole
// nodes only. It is ten times the default of stream-node-max-entries.
const streamNodeEntries = 1000
