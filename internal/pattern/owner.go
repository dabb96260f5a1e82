package pattern

import (
	"cmp"
	"slices"
	"strings"

	"redisops/internal/keyspace"
)

// Role is what a key is for.
type Role string

// The roles. The empty one is unknown.
const (
	RoleQueue   Role = "queue"
	RoleLock    Role = "lock"
	RoleCache   Role = "cache"
	RoleSession Role = "session"
)

// Jobs says what a key has to do with a queue's jobs.
type Jobs uint8

// The ways to be part of a queue.
const (
	NoJobs Jobs = iota
	// JobResults is what finished jobs returned. The queue runs on without it.
	JobResults
	// FinishedJobs holds or lists jobs that have completed, or failed for good.
	FinishedJobs
	// AnyJobs is a job's own record, or a list of such, whose name does not tell
	// whether it has run.
	AnyJobs
	// WaitingJobs holds or lists jobs that are waiting, delayed or running.
	WaitingJobs
	// QueueState is a counter, lock or registry without which jobs are lost or run twice.
	QueueState
)

// Owner tells whose a name is, and what may be done with the key. The zero
// value is an application's own key, of unknown purpose.
type Owner struct {
	// Framework is empty unless the name has a known framework's shape.
	Framework string
	// Role comes from the framework, or else is a guess from the name's words.
	// A framework's registries and indexes, which rightly never expire, have none.
	Role Role

	kind *keyKind
}

func ownerOf(framework string, kind *keyKind) Owner { return Owner{framework, kind.role, kind} }

var applicationKey = keyKind{plain: true, fromValues: true}

func (o Owner) facts() *keyKind { return cmp.Or(o.kind, &applicationKey) }

// Jobs says what the key has to do with a known framework's jobs.
func (o Owner) Jobs() Jobs { return o.facts().jobs }

// HoldsJobs reports whether the key holds a framework's jobs, or is a queue, an
// index of jobs or a queue's state. Deleting it by hand loses or breaks jobs.
func (o Owner) HoldsJobs() bool { return o.Jobs() >= FinishedJobs }

// Finished reports whether the key is only about jobs that will not run again.
func (o Owner) Finished() bool { return o.Jobs() == JobResults || o.Jobs() == FinishedJobs }

// Indexes reports whether the key lists entries that expire by themselves, and so can outlive them.
func (o Owner) Indexes() bool { return o.facts().index }

// Managed reports whether the key is a structure of the framework's own, which
// nobody may split, trim or expire by hand.
func (o Owner) Managed() bool { return !o.facts().plain }

// NamedFromValues reports whether the application's values go into the name, so
// that its bugs can show there.
func (o Owner) NamedFromValues() bool { return o.Role != "" || o.facts().fromValues }

// CleanUp says, in sentences, how the framework itself removes such keys or what
// is in them. It may be empty, but not together with Retention for a key that holds jobs.
func (o Owner) CleanUp() string { return o.facts().cleanUp }

// Retention says, in sentences, which setting of the framework keeps such keys
// from piling up or growing. It may be empty.
func (o Owner) Retention() string { return o.facts().retention }

// Advice is all there is to say about a framework's key that is too big or too
// old: a warning if it is [Owner.Managed], with CleanUp and Retention.
func (o Owner) Advice() string {
	sentences := []string{o.CleanUp(), o.Retention()}
	if o.Jobs() == WaitingJobs {
		slices.Reverse(sentences) // dropping them is the last resort
	}
	if o.Managed() {
		sentences = slices.Insert(sentences, 0, o.Framework+" manages this key: do not split, trim or expire it by hand.")
	}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// AdviceWhenBig is what to do about the key if it is too big. It is empty where
// the application decides what the key holds, so that the usual advice applies.
func (o Owner) AdviceWhenBig() string {
	switch {
	case o.Jobs() == AnyJobs || o.Jobs() == JobResults:
		return o.Advice() + " Keep large data out of a job's arguments and result: store it elsewhere, and pass its id."
	case o.Managed():
		return o.Advice()
	}
	return ""
}

// OfType drops a framework's claim that the key's type refutes: a hash named
// "schedule" is not Sidekiq's. An unknown type refutes nothing.
func (o Owner) OfType(t keyspace.Type) Owner {
	if o.kind.isRefutedBy(t) {
		return Owner{}
	}
	return o
}

func (k *keyKind) isRefutedBy(t keyspace.Type) bool {
	return k != nil && k.only != keyspace.TypeUnknown && t != keyspace.TypeUnknown && t != k.only
}

// OwnerOf returns the owner of one key. For many keys, reuse a [Name].
func OwnerOf(name []byte, t keyspace.Type) Owner {
	var n Name
	n.Read(name)
	return n.OwnerAs(t)
}

// under puts each of the prefixes before each of the shapes. Both are apart by
// spaces, so a space at the start stands for no prefix.
func under(prefixes, shapes string) string {
	var all []string
	for prefix := range strings.SplitSeq(prefixes, " ") {
		for shape := range strings.SplitSeq(shapes, " ") {
			all = append(all, prefix+shape)
		}
	}
	return strings.Join(all, " ")
}
