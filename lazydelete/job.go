package lazydelete

import (
	"path/filepath"
	"time"

	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
	"redisops/lazydelete/internal/tombstones"
)

// origin says where a job comes from.
type origin uint8

const (
	// planned jobs are new. Their journal is stored before the first change.
	planned origin = iota
	// resumed jobs were read from their journal.
	resumed
	// orphans are tombstones that no journal accounts for. Nobody else writes to
	// those, so all that such a job does is safe to repeat, and it stores no journal.
	orphans
)

// job is a list of keys in one database that are to go.
type job struct {
	*journal.Journal
	origin origin
	// spool, if set, holds the targets.
	spool *journal.Spool
	// renamed are the first few of the keys that will be renamed, if any will.
	renamed []string
}

// draft is a job whose targets are being collected.
type draft struct {
	header journal.Header
	spool  *journal.Spool
}

func newDraft(servers *primaries.Survey, backup string) (d *draft, err error) {
	d = &draft{header: journal.Header{
		Run: journal.NewRunID(), Started: time.Now().UTC().Truncate(time.Second), Server: servers.Name, Lineage: servers.Lineage,
	}}
	if backup != "" {
		if d.header.Backup, err = filepath.Abs(backup); err != nil {
			return nil, err
		}
	}
	d.spool, err = journal.NewSpool()
	return d, err
}

// seal ends the list of targets. The job that it returns, even with an error, has to be closed.
func (d *draft) seal(servers *primaries.Survey, from origin) (*job, error) {
	targets, err := d.spool.Distinct()
	return &job{Journal: journal.New(d.header, targets, servers.RunIDs), origin: from, spool: d.spool}, err
}

func (j *job) close() {
	j.Close()
	if j.spool != nil {
		j.spool.Close()
	}
}

// remaining counts the keys that are not settled.
func (j *job) remaining() int64 { return j.Keys - j.Done() }

// renames reports whether t's key, or the part of it that goes, is given a tombstone's name before it goes.
func (j *job) renames(t *journal.Target) bool {
	if t.Action == journal.Trim {
		return j.Backup != "" && t.Type == keyspace.TypeList
	}
	return !j.keepsKeys() && !t.Action.IsInPlace() && (t.Action.Drains() || j.Backup != "")
}

// keepsKeys reports whether the job changes its keys, instead of deleting them.
func (j *job) keepsKeys() bool { return j.Members != "" || j.Expire != nil || j.Trim != nil }

// tombstone is the name that t's key has in the given state.
func (j *job) tombstone(t *journal.Target, state keyspace.TombstoneState) string {
	if j.Trim != nil && state == keyspace.Unsaved {
		state = keyspace.LeftEnd
		if j.Trim.Right {
			state = keyspace.RightEnd
		}
	}
	if j.origin != orphans {
		return tombstones.Name(t.Name, j.Run, state)
	}
	found, _ := keyspace.ParseTombstone([]byte(t.Name))
	if !found.State.OwedBackup() || state == keyspace.Unsaved {
		return t.Name
	}
	return tombstones.Name(string(found.Key), found.Run, state)
}

// original is the name that the application knows t's key by.
func (j *job) original(t *journal.Target) string {
	if j.origin != orphans {
		return t.Name
	}
	found, _ := keyspace.ParseTombstone([]byte(t.Name))
	return string(found.Key)
}

// leave puts a key on the receipt as needing attention. Its tombstone, if one stays, is named too.
func (j *job) leave(t *journal.Target, reason LeftReason, detail, tombstone string) {
	key := journal.Left{DB: j.DB, Key: keyspace.Spell([]byte(t.Name)), Reason: string(reason), Detail: detail}
	if tombstone != "" && tombstone != t.Name {
		key.Tombstone = keyspace.Spell([]byte(tombstone))
	}
	j.Leave(key)
}
