package rdbparse

import (
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// load sums what the keys add to the used_memory of a server that loads them.
type load struct {
	// now is the dump's time in Unix milliseconds. A server drops the keys that have expired by then.
	now int64
	// guessed is the part of bytes that rests on estimates.
	bytes, guessed int64
	keys           int64
	// rehashing is in tables that the server has outgrown, and not yet freed.
	rehashing int64
}

func (l *load) add(size memmodel.Size, expires bool, expiresAt int64) {
	if oneIf(expires)&oneIf(expiresAt < l.now) != 0 {
		return
	}
	l.keys++
	l.bytes += size.Allocated()
	if size.Estimated {
		l.guessed += size.Bytes
	}
}

// fit is for a dump that was read to its end, and whose tables are all counted.
func (d *decoder) fit() *keyspace.Fit {
	const harmlessGuess = 0.01
	f, load := &d.facts, d.load
	slotIndex, slotsGuessed := d.model.SlotIndex(load.keys, len(f.slots) > 0)
	fit := &keyspace.Fit{
		Keys: load.bytes, KeyTables: f.keyTables + slotIndex + load.rehashing, ExpiryTables: f.expiryTables, Startup: d.model.EmptyServer(),
	}
	fit.Used = fit.Keys + fit.KeyTables + fit.ExpiryTables + fit.Startup

	guessed := load.guessed + f.laterWriteBytes + f.chunkedBytes
	for _, bytes := range f.moduleBytes {
		guessed += bytes
	}
	fit.Estimated = d.modelIsGuess || slotsGuessed || float64(guessed) > harmlessGuess*float64(fit.Used)
	return fit
}
