// Package activity holds what a server did during one window, as plain data without
// values. Start at [Node]: package watch fills one, and package traffic explains it.
package activity

import (
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// Node is the readings of one server process. What was not read is named in Missing.
type Node struct {
	Name    string
	Product serverinfo.Product
	// Shard marks a primary that serves slots of a cluster.
	Shard, Replica bool
	// Follows says that the node is a replica whose primary is watched too.
	Follows bool
	// Blocked says that the server answered BUSY.
	Blocked bool

	// Before and After are INFO all, Elapsed apart. Both are nil if Counters is missing.
	Before, After serverinfo.Info
	Elapsed       time.Duration
	// Settled is INFO all once our own session holds no memory, SettledAfter from Before. It is nil if it was not read.
	Settled      serverinfo.Info
	SettledAfter time.Duration
	// End is the end of the window by the server's clock.
	End time.Time
	Own Own
	// HistogramsBefore and HistogramsAfter are by command.
	HistogramsBefore, HistogramsAfter map[string]Histogram
	Commands                          Commands

	Log []LogEntry
	// LostEntries counts those of the window that were gone, or did not fit, when the log was read.
	LostEntries int64
	Events      []Event

	Clients []Client
	// ClientSpan is the time between the two lists of clients.
	ClientSpan time.Duration
	// UnlistedClients counts those for which the server had no room in a reply.
	UnlistedClients int64

	Keys Keys
	// Measured holds the type and size of hot keys and of keys in the logs. Nothing is Known of one that does not exist.
	Measured map[KeyID]keyspace.Key

	Missing map[Part]Reason
}

// Own is what the watching itself added to the counters between Before and After.
type Own struct {
	// Calls is by command, as in "slowlog|get".
	Calls                         map[string]int64
	Connections, Errors, BytesOut int64
}

// Part is something that a server may not tell.
type Part string

// The parts, as a report names them.
const (
	Counters    Part = "rates and commands"
	Percentiles Part = "p99 times"
	SlowLog     Part = "slow commands"
	LargeLog    Part = "large commands"
	KeyNames    Part = "key names"
	HotKeys     Part = "hot keys"
	KeySizes    Part = "sizes of keys"
	ClientList  Part = "clients"
	Latency     Part = "length of stalls"
)

// Parts lists them all.
var Parts = []Part{Counters, HotKeys, SlowLog, LargeLog, KeyNames, KeySizes, ClientList, Percentiles, Latency}

// Reason says why a part is missing, and what to do. It holds no key name.
type Reason struct {
	Text string
	// Refused says that the server would not answer. Otherwise it lacks the
	// feature, has it turned off, or was spared the question.
	Refused bool
}

// Join makes one reason of several.
func Join(reasons []Reason) (joined Reason) {
	texts := make([]string, len(reasons))
	for i, reason := range reasons {
		texts[i], joined.Refused = reason.Text, joined.Refused || reason.Refused
	}
	joined.Text = strings.Join(texts, "; ")
	return joined
}

// Histogram counts the calls that took at most so many microseconds, since the server started.
type Histogram map[int64]int64

// LogKind is one of a server's logs of commands, as COMMANDLOG names it.
type LogKind string

// The logs. Only Valkey has the last two.
const (
	Slow         LogKind = "slow"
	LargeRequest LogKind = "large-request"
	LargeReply   LogKind = "large-reply"
)

// LogEntry is one logged command, with its first key and no other argument.
type LogEntry struct {
	Call
	Kind LogKind
	At   time.Time
	// Earlier says that the entry is from before the window.
	Earlier bool
	// Amount is microseconds in the slow log, and bytes in the others.
	Amount     int64
	ClientName string
	// Script is the SHA1 or the function name that the command called.
	Script string
}

// Event is the latest stall of one kind that the latency monitor saw.
type Event struct {
	Name string
	At   time.Time
	Took time.Duration
}

// Client is one connection at the end of the window. The counts of its Use are those of the window.
type Client struct {
	serverinfo.Client
	// New and Active say that it connected, and that it sent a command, in the window.
	New, Active bool
}

// Queued is the bytes of its unread replies and its unfinished requests.
func (c *Client) Queued() int64 { return c.Unread + c.Use.Unfinished }

// Replicates reports whether it is the link between a primary and a replica.
func (c *Client) Replicates() bool {
	return c.Kind == serverinfo.ClientReplica || c.Kind == serverinfo.ClientPrimary
}
