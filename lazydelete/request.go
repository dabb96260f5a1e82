package lazydelete

import (
	"errors"
	"fmt"

	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

// Method says how keys are deleted.
type Method string

// The methods.
const (
	// Auto unlinks small keys, and renames and drains large collections.
	Auto Method = "auto"
	// Scan is Auto, but drains every hash, set and sorted set with a cursor.
	Scan Method = "scan"
	// Unlink drains nothing.
	Unlink Method = "unlink"
)

// Request says which keys are to go or to change, and how.
type Request struct {
	// Names, if set, lists the keys. Otherwise they are found by a scan.
	Names func(take func(keylist.Row) error) error
	// Outright says that the user typed each of those names.
	Outright bool
	// Queues allows keys that hold a framework's jobs, though they were not named outright.
	Queues bool
	// IgnoreReplicaReads allows a filter on idle times where replicas may be serving reads.
	IgnoreReplicaReads bool
	// Filter selects among them. Its DB is nil unless the user named a database.
	Filter keyspace.Filter
	// Expire or Trim, if set, is done to the keys instead of deleting them.
	Expire *Expiring
	Trim   *Trimming

	Method Method
	Limits keyspace.Limits
	// InPlace drains keys under their own names, for servers that refuse to rename.
	InPlace bool
	// Members, unless empty, is a glob: only the members that match it are removed.
	Members string
	// Backup, unless empty, is the file to save everything to first.
	Backup string
	// Top is how many keys the plan lists by name.
	Top int
}

func (r *Request) check() error {
	switch {
	case r.Expire != nil:
		return r.Expire.check(&r.Filter)
	case r.Trim != nil:
		return r.Trim.check()
	case r.Method != Auto && r.Method != Scan && r.Method != Unlink:
		return fmt.Errorf("--method %q is not known: use auto, scan or unlink", r.Method)
	case r.Method == Unlink && (r.Members != "" || r.InPlace):
		return errors.New("--method unlink deletes whole keys at once, so it cannot be used with --members or --in-place")
	case r.InPlace && r.Backup != "" && r.Members == "":
		return errors.New("--backup must rename a key to save it safely, and --in-place forbids that: leave out one of them")
	}
	return nil
}

// actionFor chooses how a key of known type goes. A collection that cannot be
// shown to be small counts as large.
func (r *Request) actionFor(k *keyspace.Key) journal.Action {
	measured := k.Known.Has(keyspace.FieldBytes) || k.Known.Has(keyspace.FieldLength) && k.Type != keyspace.TypeStream
	large := journal.IsCollection(k.Type) && (r.Limits.Over(k) || !measured)
	scanned := r.Method == Scan && journal.HasMembers(k.Type)
	switch {
	case r.Trim != nil:
		return journal.Trim
	case r.Members != "":
		return journal.Members
	case r.Method == Unlink && large && k.Type == keyspace.TypeStream:
		return journal.UnlinkStream
	case k.Module == tombstones.VectorSet && r.Limits.Over(k) && r.Method != Unlink && !r.InPlace:
		return journal.Drain
	case r.Method == Unlink || !large && !scanned:
		return journal.Unlink
	case r.InPlace:
		return journal.InPlace
	case scanned:
		return journal.Scan
	}
	return journal.Drain
}

func (r *Request) targetFor(k *keyspace.Key) journal.Target {
	t := journal.Target{
		Name: string(k.Name), Type: k.Type, Action: r.actionFor(k),
		Bytes: journal.Unknown, Length: journal.Unknown, Estimated: k.Estimated,
	}
	if k.Known.Has(keyspace.FieldBytes) {
		t.Bytes = k.Bytes
	}
	if k.Known.Has(keyspace.FieldLength) {
		t.Length = k.Length
	}
	return t
}
