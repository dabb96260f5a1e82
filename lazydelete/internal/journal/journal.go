// Package journal records a deletion's plan and how far it has come, so that
// another process can finish it after a crash.
//
// Start at [New] and [Journal.Store] for a new job, or at [Claim] for one that was
// cut off. Its state changes only through methods, each of which writes, and where
// needed syncs, before the step that depends on it.
package journal

import (
	"os"
	"slices"
	"time"

	"redisops/internal/keyspace"
)

// Header says what a job is. It never changes.
type Header struct {
	Version int       `json:"journal"`
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
	// Server is the address as given, without credentials or database.
	Server string `json:"server"`
	// Lineage holds run IDs and replication IDs, by which the data set is known
	// again at another address, or found to be another at the same one.
	Lineage []string `json:"lineage,omitempty"`
	DB      int      `json:"db"`
	// Conditions are those that chose the keys.
	Conditions Conditions `json:"conditions,omitzero"`
	// Expire or Trim is set for a job that does that, instead of deleting.
	Expire *TTLs `json:"expire,omitempty"`
	Trim   *Cuts `json:"trim,omitempty"`
	// Members is the glob of --members, in key spelling.
	Members string `json:"members,omitempty"`
	// Backup is an absolute path.
	Backup    string `json:"backup,omitempty"`
	Keys      int64  `json:"keys"`
	PlanBytes int64  `json:"plan_bytes"`
	PlanCRC   uint32 `json:"plan_crc"`
}

// TTLs are those that keys get: from TTL to TTL plus Spread, in milliseconds.
type TTLs struct {
	TTL            int64 `json:"ttl_ms"`
	Spread         int64 `json:"spread_ms"`
	AllowEvictions bool  `json:"allow_evictions,omitempty"`
}

// Cuts says what holds for every cut of a job. Each target has its own Cut.
type Cuts struct {
	// Keep is the least that stays of each key.
	Keep int64 `json:"keep"`
	// Right says that it is the right end, or the highest scores, that go.
	Right      bool `json:"right,omitempty"`
	DropUnread bool `json:"drop_unread,omitempty"`
}

// Verb is the command that began the job, and that resumes it.
func (h *Header) Verb() string {
	switch {
	case h.Expire != nil:
		return "expire"
	case h.Trim != nil:
		return "trim"
	}
	return "delete"
}

// Conditions are the parts of a selection that a key can cease to meet.
type Conditions struct {
	// Types are names of types; empty for all.
	Types    []string `json:"types,omitempty"`
	MinBytes int64    `json:"min_bytes,omitempty"`
	// Expires is nil for keys with and without a TTL.
	Expires *bool `json:"expires,omitempty"`
	// LongerThan, unless 0, is in milliseconds: a key has no TTL, or a longer one.
	LongerThan int64 `json:"longer_than_ms,omitempty"`
	// IdleSeconds is the least that a key must have gone unused.
	IdleSeconds int64 `json:"idle_seconds,omitempty"`
}

// ConditionsOf returns those of a filter.
func ConditionsOf(filter *keyspace.Filter) Conditions {
	c := Conditions{MinBytes: filter.MinBytes, Expires: filter.Expires, IdleSeconds: filter.IdleSeconds()}
	for _, t := range filter.Types {
		c.Types = append(c.Types, t.String())
	}
	return c
}

// IsZero reports whether keys were chosen by name alone.
func (c Conditions) IsZero() bool {
	return len(c.Types) == 0 && c.MinBytes == 0 && c.Expires == nil && c.LongerThan == 0 && c.IdleSeconds == 0
}

// DescendsTo reports whether a server with these IDs holds the data set that the job was planned on.
func (h *Header) DescendsTo(lineage []string) bool { return shareAny(h.Lineage, lineage) }

// SharesDataWith reports whether two jobs may be about the same keys.
func (h *Header) SharesDataWith(other *Header) bool {
	return other.DB == h.DB && (other.Server == h.Server || other.DescendsTo(h.Lineage))
}

func shareAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
}

// Journal is a list of keys in one database, and how far their deletion has come.
// It can outlive many runs of the program.
type Journal struct {
	Header
	Targets Targets

	progress progress
	left     []Left
	isLeft   map[string]bool
	// overtaken are the keys that a later job has set out to delete too.
	overtaken indexSet
	// synced and syncedAt are progress.Sent and the time at the last sync.
	synced   int64
	syncedAt time.Time

	// file is nil until the journal is stored. Until then it keeps its state in memory only.
	file *os.File
	path string
	// broken is the write error after which nothing more may be appended.
	broken error
}

// New starts a job on the primaries with the given run IDs.
func New(header Header, targets Targets, servers []string) *Journal {
	header.Version, header.Keys = version, targets.Count
	return &Journal{Header: header, Targets: targets, progress: progress{Servers: slices.Clone(servers)}}
}

// MostListed bounds the keys that a receipt names. It is above the size of a batch.
const MostListed = 10_000

// Left is a key that needs a person's attention. Names are in key spelling.
type Left struct {
	DB        int    `json:"db"`
	Key       string `json:"key"`
	Reason    string `json:"reason"`
	Detail    string `json:"detail,omitempty"`
	Tombstone string `json:"tombstone,omitempty"`
}

// Leave lists a key, once. Past [MostListed] it is only counted. A write error
// sticks, and stops the next change.
func (j *Journal) Leave(key Left) {
	switch {
	case j.isLeft[key.Key]:
	case len(j.left) == MostListed:
		j.progress.Tally.Unlisted++
	default:
		j.addLeft(key)
		_ = j.append(record{Left: &key}, false)
	}
}

func (j *Journal) addLeft(key Left) {
	if j.isLeft == nil {
		j.isLeft = map[string]bool{}
	}
	if !j.isLeft[key.Key] {
		j.left = append(j.left, key)
		j.isLeft[key.Key] = true
	}
}

// Left returns the keys listed so far, by all runs.
func (j *Journal) Left() []Left { return j.left }

// IsLeft reports whether the key of this name is listed.
func (j *Journal) IsLeft(name string) bool { return j.isLeft[keyspace.Spell([]byte(name))] }
