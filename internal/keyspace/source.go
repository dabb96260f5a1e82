package keyspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"redisops/internal/serverinfo"
)

// A Source yields the keys of one shard: one dump, one server or one list of names.
type Source interface {
	// Name is the file's path or the server's address. It never holds a password.
	Name() string

	// Scan describes the shard in sink.Shard and passes each key to sink.Emit.
	//
	// It stops soon after ctx ends, and then returns ctx's error. An error after
	// some keys were read makes the result partial, not void, so its text should
	// say where reading stopped and what to try.
	Scan(ctx context.Context, sink *Sink) error
}

// Needs tell a source which fields will be used, so that a live scan asks the
// server for no more. A source may give more, and leaves out of Key.Known what
// it could not learn.
type Needs struct {
	// Every lists the fields wanted for all keys.
	Every Fields
	// IfEvicting lists more, which are worth their cost only on a server whose
	// policy is LRU or LFU. Only such a server's dump has them, too.
	IfEvicting Fields
	// Large lists the fields wanted for each key that may be over Limits or
	// among the Top largest by memory.
	Large  Fields
	Limits Limits
	Top    int
	// CountLarge says that results rest on how many elements a large collection has,
	// and not only on whether it is over Limits. Where asking counts as a use of the
	// key, a server is otherwise asked only if the key's size leaves that open.
	CountLarge bool
	// Overhead asks for the server's account of the memory that is in no key.
	Overhead bool
	// Further, if set, picks more fields for a key by what is known of it so far.
	// Shards call it side by side, and more than once a key.
	Further func(name string, k *Key) Fields
}

// Union returns needs that satisfy both n and other.
func (n Needs) Union(other Needs) Needs {
	switch {
	case n.Large == 0:
		n.Limits = other.Limits
	case other.Large != 0:
		n.Limits.StringBytes = min(n.Limits.StringBytes, other.Limits.StringBytes)
		n.Limits.Elements = min(n.Limits.Elements, other.Limits.Elements)
		n.Limits.CollectionBytes = min(n.Limits.CollectionBytes, other.Limits.CollectionBytes)
	}
	if first, second := n.Further, other.Further; first == nil {
		n.Further = second
	} else if second != nil {
		n.Further = func(name string, k *Key) Fields { return first(name, k) | second(name, k) }
	}
	n.Every |= other.Every
	n.IfEvicting |= other.IfEvicting
	n.Large |= other.Large
	n.Top = max(n.Top, other.Top)
	n.CountLarge = n.CountLarge || other.CountLarge
	n.Overhead = n.Overhead || other.Overhead
	return n
}

// Kind says what a shard was read from.
type Kind string

// The kinds of source.
const (
	KindDump   Kind = "dump"
	KindServer Kind = "server"
	KindNames  Kind = "names"
)

// Shard describes one source and how much of it was read.
//
// The first group of fields is fixed before the shard's first key and may be
// read through Key.Shard. The others may be read only after [Walk] returns.
type Shard struct {
	// Index is the shard's place among the sources of the walk.
	Index int    `json:"-"`
	Name  string `json:"name"`
	Kind  Kind   `json:"kind"`
	// Now is the moment that TTLs are measured from: a dump's creation time or
	// a server's clock.
	Now     time.Time          `json:"time,omitzero"`
	Server  serverinfo.Product `json:"server,omitzero"`
	Cluster bool               `json:"cluster,omitempty"`

	// Model is what sized a dump's keys. A server sizes its own.
	Model SizeModel `json:"model,omitzero"`
	// ReplicationID is shared by a primary and its replicas; empty if unknown.
	ReplicationID string `json:"-"`
	// Scanned counts the keys read, before any filter that the source could not
	// apply itself. Keys and Bytes count those that passed. The sink keeps all three.
	Scanned int64 `json:"scanned"`
	Keys    int64 `json:"-"`
	Bytes   int64 `json:"-"`
	// Covered is the share of the shard that was read, from 0 to 1. It is set
	// when a scan was sampled or cut short and the share is known.
	Covered *float64 `json:"covered,omitempty"`
	// Sampled says that the scan stopped early on purpose, so totals are to be
	// extrapolated by Covered.
	Sampled bool `json:"sampled,omitempty"`
	// OnlyDB is set if one database of a server was read, and others may hold keys.
	OnlyDB *int `json:"only_db,omitempty"`
	// Vanished counts keys that expired or changed type while being measured.
	Vanished int64 `json:"vanished,omitempty"`
	// Stray counts keys that a cluster node lists in slots it does not own.
	Stray  int64        `json:"stray,omitempty"`
	Memory *MemoryUsage `json:"memory,omitempty"`
	// Fit is set for a dump that was read to its end.
	Fit *Fit `json:"fit,omitempty"`
	// Clients are those of a server that hold much of its memory.
	Clients serverinfo.Clients `json:"-"`
	Cost    *ScanCost          `json:"cost,omitempty"`
	// Snapshot is set for a dump that a server sent just now.
	Snapshot *SnapshotCost `json:"snapshot,omitempty"`
	// Gaps say why the shard's result is partial. Each is a whole sentence
	// without key names.
	Gaps []string `json:"gaps,omitempty"`
	// Notes say what was assumed or could not be checked, without making the
	// result partial. Each is a whole sentence without key names.
	Notes []string `json:"notes,omitempty"`
}

// Gapf marks the shard's result as partial, and says why.
func (s *Shard) Gapf(format string, args ...any) {
	s.Gaps = append(s.Gaps, fmt.Sprintf(format, args...))
}

// Notef records an assumption or something that could not be checked.
func (s *Shard) Notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// SizeModel is the release and the allocator that sizes were worked out for.
type SizeModel struct {
	Release serverinfo.Product
	// Quantum is jemalloc's smallest step between size classes, in bytes.
	Quantum int64
}

func (m SizeModel) String() string {
	return fmt.Sprintf("%s, jemalloc quantum %d", m.Release.Series(), m.Quantum)
}

// MarshalText implements [encoding.TextMarshaler].
func (m SizeModel) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *SizeModel) UnmarshalText(text []byte) error {
	release, allocator, _ := bytes.Cut(text, []byte(", "))
	_, err := fmt.Sscanf(string(allocator), "jemalloc quantum %d", &m.Quantum)
	return errors.Join(err, m.Release.UnmarshalText(release))
}

// MemoryUsage is the server's own account of its memory, in bytes. Nil is unknown.
type MemoryUsage struct {
	Used   int64  `json:"used_memory"`
	Limit  *int64 `json:"maxmemory,omitempty"`
	Policy string `json:"maxmemory_policy,omitempty"`
	// Resident is what the process takes of the machine's RAM. It is no part of Used.
	Resident *int64 `json:"resident,omitempty"`
	Startup  *int64 `json:"startup,omitempty"`
	// KeyTables and ExpiryTables count only what no key's own size includes.
	KeyTables    *int64 `json:"key_tables,omitempty"`
	ExpiryTables *int64 `json:"expiry_tables,omitempty"`
	Clients      *int64 `json:"client_buffers,omitempty"`
	Replication  *int64 `json:"replication_buffers,omitempty"`
	AOF          *int64 `json:"aof_buffer,omitempty"`
	Scripts      *int64 `json:"scripts,omitempty"`
}

// ScanCost is what a live scan took from its server.
type ScanCost struct {
	Commands int64   `json:"commands"`
	Seconds  float64 `json:"seconds"`
	// ServerSeconds is the main thread's time spent on the scan.
	ServerSeconds  float64 `json:"server_seconds"`
	LongestBatchMS float64 `json:"longest_batch_ms"`
}
