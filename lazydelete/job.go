package lazydelete

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// job is a list of keys in one database, and how far their deletion has come.
// It can outlive many runs of the program.
type job struct {
	header
	progress
	targets targetList
	left    leftKeys
	// overtaken are the keys that a later job has set out to delete too.
	overtaken indexSet
	// journal is nil before the job starts, and always for a job of orphans.
	journal *journal
	// spool, if set, holds the targets.
	spool *spool
	// renamed is one of the targets that will be renamed, if any will.
	renamed *target
	// resumed says that the job was read from its journal.
	resumed bool
	// orphans says that the targets are tombstones. Nobody else writes to those,
	// so all that the job does is safe to repeat.
	orphans bool
}

func (j *job) close() {
	j.journal.close()
	if j.spool != nil {
		j.spool.close()
	}
}

// tombstone is the name that t's key has in the given state.
func (j *job) tombstone(t *target, state keyspace.TombstoneState) string {
	tombstone := keyspace.Tombstone{Key: []byte(t.name), Run: j.Run}
	if j.orphans {
		if tombstone, _ = keyspace.ParseTombstone(tombstone.Key); tombstone.State != keyspace.Unsaved {
			return t.name
		}
	}
	tombstone.State = state
	return string(tombstone.AppendName(nil))
}

// unsavedNames are the names of a batch's keys from their first rename to their removal.
func (j *job) unsavedNames(batch []target) []string {
	names := make([]string, len(batch))
	for i := range batch {
		names[i] = j.tombstone(&batch[i], keyspace.Unsaved)
	}
	return names
}

// original is the name that the application knows t's key by.
func (j *job) original(t *target) string {
	if !j.orphans {
		return t.name
	}
	tombstone, _ := keyspace.ParseTombstone([]byte(t.name))
	return string(tombstone.Key)
}

func newRunID() string { return strings.ToLower(rand.Text()[:keyspace.RunIDLength]) }

func isRunID(text string) bool {
	return keyspace.IsTombstone(keyspace.Tombstone{Run: text, State: keyspace.Deleting}.AppendName(nil))
}

// maxListed bounds the keys that a receipt names. It is above the size of a batch.
const maxListed = 10_000

// leftKeys lists the keys that need a person's attention, each once.
type leftKeys struct {
	keys  []LeftKey
	names map[string]bool
}

func (l *leftKeys) has(name string) bool { return l.names[keyspace.Spell([]byte(name))] }

// add reports false if the list is full.
func (l *leftKeys) add(key LeftKey) bool {
	if l.names[key.Key] {
		return true
	}
	if len(l.keys) == maxListed {
		return false
	}
	if l.names == nil {
		l.names = map[string]bool{}
	}
	l.keys, l.names[key.Key] = append(l.keys, key), true
	return true
}

// errStranger stops a job rather than let it delete keys of the same names on a
// server that it was never confirmed for, as when a tunnel now leads elsewhere.
var errStranger = errors.New("the server at this address has been restarted or replaced")

// lineageOf lists the IDs by which a primary's data set can be known again: a
// promoted replica keeps the replication ID of the primary it followed.
func lineageOf(ctx context.Context, connection *conn.Conn) ([]string, error) {
	info, err := readInfo(ctx, connection, "replication")
	ids := []string{connection.Server.RunID, info["master_replid"], info["master_replid2"]}
	return slices.DeleteFunc(ids, func(id string) bool { return strings.Trim(id, "0") == "" }), err
}

// descendsTo reports whether a server with these IDs holds the data set that the job was planned on.
func (h *header) descendsTo(lineage []string) bool { return shareAny(h.Lineage, lineage) }

// descendsTo also knows the primaries that the job has met since.
func (j *job) descendsTo(lineage []string) bool {
	return j.header.descendsTo(lineage) || shareAny(j.Servers, lineage)
}

func shareAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
}

// inDoubt reports whether the key at index may have been deleted already, by
// this job or by a later one, and so may be a new key by now.
func (j *job) inDoubt(index int64) bool { return j.maybeSent(index) || j.overtaken.has(index) }
