package restore

import (
	"context"
	"slices"
	"strconv"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/value"
)

// What a key adds to used_memory beyond what the model, which follows MEMORY USAGE, counts.
const (
	// bucketBytes is a key's share of a hash table, which is from half to wholly full.
	bucketBytes = 12
	// expiryBytes is its entry in the table of expiries.
	expiryBytes = 24 + bucketBytes
)

// Streams and module keys are only guessed at.
const (
	streamBytes, entryBytes, pendingBytes = 1024, 12, 160
	payloadFactor                         = 3
)

// groupElements is how many elements are priced at a time, since the model wants
// their number first. It is above the usual limits of compact encodings.
const groupElements = 4096

// weigher predicts the memory of a key from its commands.
type weigher struct {
	model *memmodel.Model
	key   *value.SavedKey
	bytes int64
	// text is a string so far.
	text   memmodel.Element
	group  []weighed
	groups int64
	hash   memmodel.Hash
}

// weighed is an element, with a field's value or a member's score.
type weighed struct {
	name, value memmodel.Element
	score       float64
}

// newWeigher is for the server that link has last heard from. It takes the default
// encoding limits unless that has a memory limit, and tells its own.
func newWeigher(ctx context.Context, link *conn.Link) *weigher {
	var settings memmodel.Settings
	p := link.Last()
	settings.Cluster = p.Server.Mode == conn.ModeCluster
	if p.Room.Limit > 0 {
		told, _ := link.Ask(ctx, "CONFIG", "GET", "*-max-*").StringSlice()
		for pair := range slices.Chunk(told[:len(told)&^1], 2) {
			_ = settings.Set(pair[0], pair[1]) // most are not encoding limits
		}
	}
	return &weigher{model: memmodel.New(p.Server.Product, settings)}
}

func (w *weigher) begin(key *value.SavedKey) {
	w.key, w.bytes, w.groups = key, bucketBytes, 0
	if key.Expires {
		w.bytes += expiryBytes
	}
}

func (w *weigher) add(command value.Command) {
	switch args := command.Args; string(args[0]) {
	case "SET":
		w.text = memmodel.ElementOf(args[2])
	case "APPEND":
		w.text = memmodel.Element{Length: w.text.Length + int64(len(args[2]))}
	case "RESTORE":
		w.bytes += payloadFactor * int64(len(args[3]))
	case "XADD":
		w.bytes += entryBytes
		for i := 4; i < len(args); i += 2 { // entries share their fields' names, as a rule
			w.bytes += int64(len(args[i])) + 3
		}
	case "XCLAIM", "XNACK", "XGROUP":
		w.bytes += pendingBytes
	case "HPEXPIREAT":
		w.bytes += expiryBytes
	}
	for member := range command.Elements() {
		element := weighed{name: memmodel.ElementOf(member.Name), value: memmodel.ElementOf(member.Value)}
		if w.key.Type == keyspace.TypeZSet {
			element.score, _ = strconv.ParseFloat(string(member.Value), 64)
		}
		w.group = append(w.group, element)
		if len(w.group) == groupElements {
			w.endGroup()
		}
	}
}

func (w *weigher) endGroup() {
	group, count := w.group, int64(len(w.group))
	w.group = w.group[:0]
	w.groups++
	if w.groups > 1 && w.key.Type != keyspace.TypeList {
		w.bytes += count * bucketBytes // a table that grows is for a while beside its successor
	}
	switch w.key.Type {
	case keyspace.TypeHash:
		w.hash.Begin(w.model, memmodel.FromElements, count)
		for _, e := range group {
			w.hash.Add(e.name, e.value, 0)
		}
		w.bytes += w.hash.End().Bytes
	case keyspace.TypeSet:
		var set memmodel.Set
		set.Begin(w.model, memmodel.FromElements, count)
		for _, e := range group {
			set.Add(e.name)
		}
		w.bytes += set.End().Bytes
	case keyspace.TypeZSet:
		var set memmodel.SortedSet
		set.Begin(w.model, memmodel.FromElements, count)
		for _, e := range group {
			set.Add(e.name, e.score)
		}
		w.bytes += set.End().Bytes
	default:
		var list memmodel.List
		list.Begin(w.model, 0)
		for _, e := range group {
			list.Add(e.name)
		}
		w.bytes += list.End().Bytes
	}
}

func (w *weigher) end() int64 {
	name := int64(len(w.key.Name))
	switch {
	case w.key.Type == keyspace.TypeString:
		return w.bytes + w.model.String(name, w.text, w.key.Expires).Bytes
	case w.key.Type == keyspace.TypeStream:
		w.bytes += streamBytes
	case len(w.group) > 0:
		w.endGroup()
	}
	return w.bytes + w.model.Key(name, w.key.Expires)
}
