package conn

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/serverinfo"
)

// pagingTime bounds the search for clients by their IDs.
const pagingTime = 500 * time.Millisecond

// ClientListing is one reading of a server's clients.
type ClientListing struct {
	// Connected is about how many there are, and Newer how many have come since this connection.
	Connected, Newer int64
	// Budget is the most bytes that one reply may take.
	Budget int64
	// Ask sends a command, and reports whether it was answered.
	Ask func(redis.Cmder) bool
}

// Read passes the replies of CLIENT LIST to add, and reports whether they hold every client.
//
// If one reply would be over the budget, it asks for ranges of IDs, which count up as clients
// connect. It works inwards from both ends, since pools connect when the server starts, and a
// storm's connections are new.
func (l ClientListing) Read(ctx context.Context, add func(reply string)) (whole bool) {
	var listed int64
	list := func(args ...any) bool {
		cmd := redis.NewStringCmd(ctx, args...)
		answered := l.Ask(cmd)
		if answered {
			add(cmd.Val())
			listed += int64(strings.Count(cmd.Val(), "\n"))
		}
		return answered
	}
	perReply := l.Budget / serverinfo.ClientLineBytes
	if l.Connected <= perReply {
		return list("CLIENT", "LIST")
	}
	own, start := redis.NewIntCmd(ctx, "CLIENT", "ID"), time.Now()
	if !l.Ask(own) {
		return false
	}
	low, high := int64(1), own.Val()+l.Newer+perReply/2
	for page := 0; low <= high && listed < l.Connected; page++ {
		args := []any{"CLIENT", "LIST", "ID"}
		for low <= high && int64(len(args)) < perReply {
			if page%2 == 0 {
				args, high = append(args, high), high-1
			} else {
				args, low = append(args, low), low+1
			}
		}
		if time.Since(start) >= pagingTime || !list(args...) {
			return false
		}
	}
	return true
}

// Clients is [ClientListing.Read] into one list, which is nil if no reply came.
func (l ClientListing) Clients(ctx context.Context) (clients serverinfo.Clients, whole bool) {
	var replies []string
	if whole = l.Read(ctx, func(reply string) { replies = append(replies, reply) }); replies != nil {
		clients = serverinfo.ParseClients(strings.Join(replies, ""))
	}
	return clients, whole
}
