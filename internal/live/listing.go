package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

const (
	firstPage = 64
	mostPage  = 10_000
	// distantPageTarget is longer than usual because a cursor allows one page
	// for each round trip, which sets the pace on a long link.
	distantPageTarget = 1800 * time.Microsecond
	// mostMatchStars keeps from the server a pattern that older ones take exponential time to match.
	mostMatchStars = 3

	// The replies of one round take from leastReplyBytes, the buffer that every
	// client has anyway, to mostReplyBytes, by the server's room.
	leastReplyBytes, mostReplyBytes = 16 << 10, 4 << 20
	// unknownRoomBytes is enough for a usual page.
	unknownRoomBytes = 64 << 10
	// blindNameBytes is the length that names are taken to have until some are seen.
	blindNameBytes = 16 << 10
	// replyFraming is about what a number, or a name beyond its length, takes in a reply.
	replyFraming = 12
)

// replyBudget is how many bytes of replies one round may leave in the server's buffers.
func replyBudget(room conn.Room) int {
	if !room.Known {
		return unknownRoomBytes
	}
	return int(room.Budget(leastReplyBytes, mostReplyBytes))
}

// serverFilter is the part of a filter that SCAN itself applies.
type serverFilter struct {
	options []any
	// onlyType is the type that the options select, if any.
	onlyType keyspace.Type
}

func serverFilterOf(filter *keyspace.Filter, server conn.Identity) (f serverFilter) {
	if filter.Match != nil && strings.Count(filter.Match.String(), "*") <= mostMatchStars {
		f.options = append(f.options, "MATCH", filter.Match.String())
	}
	if len(filter.Types) == 1 && filter.Types[0] <= keyspace.TypeStream && server.Product.AtLeast(6, 0) {
		f.onlyType = filter.Types[0]
		f.options = append(f.options, "TYPE", f.onlyType.String())
	}
	return f
}

// listing is one SCAN of one database, in pages that fit the server's time and memory.
type listing struct {
	options []any
	// cursor is text: a proxy's may begin with zeros, or be no number.
	cursor string
	ended  bool
	size   *conn.BatchSize
	// asked sums the pages' COUNTs, and bytes their replies. lastBytesEach is the
	// last page's bytes for each of its COUNT.
	asked, bytes, lastBytesEach int64
	// mark is a page seen earlier, moved on at every power of two: a listing that
	// goes round in a circle comes back to it.
	mark  [2]string
	pages int
}

// newListing is for a database of about `expected` keys.
func newListing(connection *conn.Conn, options []any, expected int64) *listing {
	target, most := conn.BatchTarget, int64(mostPage)
	if connection.Distant() {
		target = distantPageTarget
	}
	if options != nil && expected != unknownKeys {
		// The COUNTs are then all that tells how far SCAN got, so the last must not be far too high.
		most = min(max(expected/8, firstPage), most)
	}
	return &listing{options: options, cursor: "0", size: conn.NewBatchSizeFor(firstPage, int(most), target), lastBytesEach: blindNameBytes}
}

// count is the most keys that the next page should be asked for.
func (l *listing) count(budget int) int {
	bytesEach := max(l.lastBytesEach, l.bytes/max(l.asked, 1), 1)
	// Long names may be rare, so a page is never far larger than all that has been seen.
	fitting := min(int64(budget)/bytesEach, int64(budget)/blindNameBytes+l.asked)
	return min(l.size.Next(), int(max(fitting, 1)))
}

func (l *listing) command(ctx context.Context, count int) *redis.SliceCmd {
	return redis.NewSliceCmd(ctx, append([]any{"SCAN", l.cursor, "COUNT", count}, l.options...)...)
}

// advance takes in the reply to a command for count keys, and returns its names, which are strings.
func (l *listing) advance(page *redis.SliceCmd, count int, took time.Duration) (names []any, err error) {
	if page.Err() != nil {
		return nil, explainScanError(page.Err())
	}
	var isText, isList bool
	if reply := page.Val(); len(reply) == 2 {
		l.cursor, isText = reply[0].(string)
		names, isList = reply[1].([]any)
	}
	if !isText || !isList {
		return nil, errors.New("the reply to SCAN has a form that no known server uses: if this is a proxy, name the servers behind it")
	}
	l.ended = strings.Trim(l.cursor, "0") == ""

	var bytes int64
	for _, name := range names {
		text, _ := name.(string)
		bytes += int64(len(text) + replyFraming)
	}
	l.asked, l.bytes, l.lastBytesEach = l.asked+int64(count), l.bytes+bytes, bytes/int64(count)
	l.size.Observe(count, took)
	return names, l.checkMovesOn(names)
}

func (l *listing) checkMovesOn(names []any) error {
	if len(names) == 0 || l.ended {
		return nil
	}
	first, _ := names[0].(string)
	page := [2]string{l.cursor, first}
	if page == l.mark {
		return errors.New("SCAN lists the same keys again and again, as through a proxy that loses its cursor: " +
			"name the servers behind it, or read a dump")
	}
	if l.pages++; l.pages&(l.pages-1) == 0 {
		l.mark = page
	}
	return nil
}

// explainScanError words the server's answer to a SCAN. It quotes only the
// code of a refusal, whose text may echo the command.
func explainScanError(err error) error {
	switch code := conn.ErrorCode(err); {
	case code == "NOPERM":
		return errors.New("this user may not run SCAN: grant +scan, or read a dump")
	case conn.Refused(err):
		return errors.New("the server does not offer SCAN, as is usual for a proxy: name the servers behind it, or read a dump")
	case code == "LOADING":
		return errors.New("the server is loading its data: run again when it has finished, or read its dump")
	case code == "MASTERDOWN":
		return errors.New("the replica has lost its primary and serves no stale data: read the primary, or a dump")
	}
	return fmt.Errorf("SCAN failed: %w", err)
}
