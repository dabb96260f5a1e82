package traffic

import (
	"redisops/internal/activity"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// Result is what a deployment was busy with. A list that was not measured is nil,
// and NotMeasured says why; one in which nothing was found is empty.
//
// Keys and patterns are spelled. A client is written as its name and host, as in "billing-api (10.0.3.7)".
type Result struct {
	Seconds float64 `json:"window_seconds"`
	// Main is the command that takes most of a main thread; nil if none ran.
	Main        *Main        `json:"main_load"`
	Nodes       []Node       `json:"nodes"`
	Commands    []Command    `json:"commands"`
	HotKeys     []HotKey     `json:"hot_keys"`
	HotPatterns []HotPattern `json:"hot_patterns"`
	Slow        []Logged     `json:"slow"`
	// Large are the large requests and replies that Valkey logs.
	Large []Logged `json:"large"`
	// Earlier is what the logs held before the window.
	Earlier []Logged `json:"earlier"`
	// LostEntries counts the entries of the window that could not be read.
	LostEntries int64        `json:"lost_log_entries,omitempty"`
	Clients     []Client     `json:"clients"`
	Stalls      []Stall      `json:"stalls"`
	NotMeasured []Unmeasured `json:"not_measured"`
}

// Main is a command with what it is used on and by whom, as far as that is known.
type Main struct {
	Command string `json:"command"`
	// Share is its part of the main thread of Node. A script's includes its commands.
	Share   float64 `json:"share"`
	Node    string  `json:"node"`
	Pattern string  `json:"pattern,omitempty"`
	// Key is set if most of the time goes to one key of the pattern.
	Key    string `json:"key,omitempty"`
	Client string `json:"client,omitempty"`
}

// Node is one server. Its rates are nil if its counters were not read.
type Node struct {
	Name    string `json:"name"`
	Server  string `json:"server,omitempty"`
	Replica bool   `json:"replica,omitempty"`
	// Hot marks a shard with far more work than the others.
	Hot bool `json:"hot,omitempty"`
	// Blocked says that a script keeps the server from answering.
	Blocked bool     `json:"blocked,omitempty"`
	Ops     *float64 `json:"ops_per_second"`
	// Load is the busy part of the main thread, from 0 to 1.
	Load        *float64 `json:"main_thread_load"`
	BytesIn     *float64 `json:"input_bytes_per_second"`
	BytesOut    *float64 `json:"output_bytes_per_second"`
	Evictions   *float64 `json:"evictions_per_second"`
	Expiries    *float64 `json:"expiries_per_second"`
	Connections *float64 `json:"connections_per_second"`
	Errors      *float64 `json:"errors_per_second"`
	// Route is how hot keys were found, and RouteCovered the part of the commands, time or keys that it saw.
	Route        activity.Route `json:"hot_keys_route,omitempty"`
	RouteCovered float64        `json:"hot_keys_covered,omitempty"`
	// RouteCalls is the size of the sample from MONITOR.
	RouteCalls int `json:"hot_keys_sampled_calls,omitempty"`
	// RouteNote says why no safer route was taken.
	RouteNote string `json:"hot_keys_note,omitempty"`
}

// Command is one command's work on all nodes.
type Command struct {
	Command string `json:"command"`
	Calls   int64  `json:"calls"`
	// Seconds of a script leave out the commands that it ran, which have their own rows.
	Seconds float64 `json:"seconds"`
	// ScriptSeconds include them.
	ScriptSeconds float64 `json:"seconds_with_commands,omitempty"`
	// Share is its largest part of one node's main thread.
	Share float64 `json:"share"`
	// P99 is in seconds, rounded up to the server's next bucket, which is up to twice as much.
	P99 *float64 `json:"p99_seconds"`
	// Pattern and Client are set if one of them has most of the command, on the node where it takes the most.
	Pattern string `json:"pattern,omitempty"`
	Client  string `json:"client,omitempty"`
}

// HotKey is a much used key.
type HotKey struct {
	Key string `json:"key"`
	// Cut says that Key is only the start of the name.
	Cut bool `json:"cut,omitempty"`
	// Share is its part of the use of keys on all nodes, by Measure. LFU counters give Frequency instead.
	Share     *float64         `json:"share"`
	Measure   activity.Measure `json:"share_of,omitempty"`
	Frequency uint8            `json:"frequency,omitempty"`
	Node      string           `json:"node"`
	Pattern   string           `json:"pattern"`
	// Absent says that the key does not exist, so that its readers miss.
	Absent bool `json:"absent,omitempty"`
	// The rest is nil or empty unless it is known.
	DB        *int   `json:"db"`
	Type      string `json:"type,omitempty"`
	Bytes     *int64 `json:"bytes"`
	Estimated bool   `json:"estimated,omitempty"`
	Length    *int64 `json:"length"`
	Big       bool   `json:"big,omitempty"`
	// TTL is in seconds, and -1 for none.
	TTL     *int64   `json:"ttl_seconds"`
	Command string   `json:"command,omitempty"`
	Clients []string `json:"clients,omitempty"`
}

// HotPattern is a much used family of keys.
type HotPattern struct {
	Pattern string  `json:"pattern"`
	Share   float64 `json:"share"`
	// AtLeast says that only its hottest keys were counted.
	AtLeast bool `json:"at_least,omitempty"`
}

// Logged is the entries of a log that have one command and one pattern.
type Logged struct {
	Kind    activity.LogKind `json:"kind"`
	Command string           `json:"command"`
	// Pattern is that of the first key, and empty for a command without keys.
	Pattern string `json:"pattern"`
	Script  string `json:"script,omitempty"`
	Calls   int64  `json:"calls"`
	// Slow commands have seconds, and large ones bytes.
	Seconds        float64 `json:"seconds,omitempty"`
	LongestSeconds float64 `json:"longest_seconds,omitempty"`
	Bytes          int64   `json:"bytes,omitempty"`
	LargestBytes   int64   `json:"largest_bytes,omitempty"`
	// Example is the key of the worst entry.
	Example string   `json:"example,omitempty"`
	Clients []string `json:"clients"`
	Nodes   []string `json:"nodes"`
	// Age is that of the newest entry, in seconds.
	Age int64 `json:"age_seconds"`
}

// Client is the connections with one name from one host.
type Client struct {
	Client      string                `json:"client"`
	Name        string                `json:"name"`
	Host        string                `json:"host"`
	Kind        serverinfo.ClientKind `json:"kind"`
	Connections int64                 `json:"connections"`
	New         int64                 `json:"new_connections"`
	// Ops is nil on a server that does not count by client, unless MONITOR gave an estimate.
	Ops       *float64 `json:"ops_per_second"`
	Estimated bool     `json:"estimated,omitempty"`
	BytesOut  *float64 `json:"output_bytes_per_second"`
	Memory    int64    `json:"memory_bytes"`
	// Queued is its unread replies and unfinished requests.
	Queued  int64  `json:"queued_bytes"`
	Command string `json:"command,omitempty"`
}

// Stall is time in which a server ran no command.
type Stall struct {
	// Event is as LATENCY LATEST names it.
	Event string `json:"event"`
	Node  string `json:"node"`
	// Count is how often it happened, and Seconds how long it took in all, where a counter tells.
	Count   int64    `json:"count,omitempty"`
	Seconds *float64 `json:"seconds"`
	// LatestSeconds is the length of the latest one.
	LatestSeconds *float64 `json:"latest_seconds"`
	// Age is in seconds, and 0 within the window.
	Age int64 `json:"age_seconds"`
}

// Unmeasured is a part that some nodes did not give.
type Unmeasured struct {
	Part   activity.Part `json:"part"`
	Reason string        `json:"reason"`
	Nodes  []string      `json:"nodes"`
	// Refused says that a server would not answer.
	Refused bool `json:"refused,omitempty"`
}

func spell(id activity.KeyID) string { return keyspace.Spell([]byte(id.Name)) }
