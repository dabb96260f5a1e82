package render

import (
	"math"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// keyColumns are the columns that every table of keys has.
var keyColumns = [6]string{"size", "length", "type", "encoding", "ttl", "db"}

func keyCells(k *keyspace.Key) [len(keyColumns)]cell {
	cells := [...]cell{unknownCell(), unknownCell(), unknownCell(), unknownCell(), ttlCell(k), countCell(int64(k.DB))}
	if k.Known.Has(keyspace.FieldBytes) {
		cells[0] = sizeCell(k.Bytes).about(k.Estimated)
	}
	if k.Known.Has(keyspace.FieldLength) {
		cells[1] = countCell(k.Length)
	}
	if k.Known.Has(keyspace.FieldType) {
		cells[2] = textCell(k.TypeName())
	}
	if k.Known.Has(keyspace.FieldEncoding) {
		cells[3] = textCell(k.Encoding.String())
	}
	return cells
}

func ttlCell(k *keyspace.Key) cell {
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
		return unknownCell()
	case !k.Expires:
		return numberCell(math.MaxInt64, string(appendTTL(nil, k)))
	}
	return numberCell(k.ExpiresAt, string(appendTTL(nil, k)))
}

// appendTTL measures from the source's own clock, so an old dump shows the TTLs
// it had when it was saved. Without a clock it gives the date.
func appendTTL(dst []byte, k *keyspace.Key) []byte {
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
		return append(dst, '?')
	case !k.Expires:
		return append(dst, "none"...)
	case k.Shard == nil || k.Shard.Now.IsZero():
		return keyspace.AppendInstant(dst, k.ExpiresAt)[:len(dst)+len(time.DateOnly)]
	}
	now := k.Shard.Now.UnixMilli()
	switch {
	case k.ExpiresAt <= now:
		return append(dst, "expired"...)
	case k.ExpiresAt-now > (100 * 365 * day).Milliseconds():
		return append(dst, ">100y"...)
	}
	return wording.AppendSeconds(dst, max(1, (k.ExpiresAt-now)/1000))
}
