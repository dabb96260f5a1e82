package journal

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"redisops/internal/keyspace"
)

// Action is what a plan does to one key.
type Action uint8

// The actions.
const (
	// Unlink is one UNLINK.
	Unlink Action = iota
	// UnlinkStream is one UNLINK, made sure to free in the background.
	UnlinkStream
	// Drain renames the key to a tombstone and empties that the cheapest way.
	Drain
	// Scan is Drain with a cursor for sorted sets too.
	Scan
	// InPlace makes one pass over the key under its own name.
	InPlace
	// Members is InPlace for the members that match.
	Members
	// PutBack renames an unsaved tombstone to its key's name.
	PutBack
	// Expire gives the key its first TTL, and Shorten a shorter one.
	Expire
	Shorten
	// Trim removes what lies beyond the key's cut, under its own name.
	Trim

	// ActionCount sizes arrays indexed by Action.
	ActionCount
)

// actionNames are stored in journals and printed in plans.
var actionNames = [ActionCount]string{"unlink", "unlink-stream", "drain", "scan", "in-place", "members", "put-back", "expire", "shorten", "trim"}

func (a Action) String() string { return actionNames[a] }

// Drains reports whether the action empties a tombstone piece by piece.
func (a Action) Drains() bool { return a == Drain || a == Scan }

// IsInPlace reports whether the action changes a key under its own name, piece by piece.
func (a Action) IsInPlace() bool { return a == InPlace || a == Members || a == Trim }

// SetsTTL reports whether the action is [Expire] or [Shorten].
func (a Action) SetsTTL() bool { return a == Expire || a == Shorten }

// Joins reports whether keys with the two actions can be in one batch.
func (a Action) Joins(other Action) bool {
	return a == other && (a == Unlink || a == PutBack) || a.SetsTTL() && other.SetsTTL()
}

// Unknown stands for a size or length that the server did not give.
const Unknown = -1

// Target is one key of a plan.
type Target struct {
	Name string
	// Index is the key's place in the plan, from 0.
	Index  int64
	Bytes  int64
	Length int64
	Type   keyspace.Type
	Action Action
	// Cut is for Trim, whose Bytes and Length are only of what goes. It is the ID under
	// which a stream's entries go, or a bound on scores as ZCOUNT takes it.
	Cut string
	// Estimated says that Bytes rests on sampling.
	Estimated bool
}

// Elements is what the key adds to a count of elements. A string has none.
func (t *Target) Elements() int64 {
	if t.Type == keyspace.TypeString {
		return 0
	}
	return max(0, t.Length)
}

// BytesOf estimates the memory of n of the key's elements, which number length in all.
func (t *Target) BytesOf(n, length int64) int64 {
	if t.Bytes == Unknown || length <= 0 {
		return Unknown
	}
	return int64(float64(t.Bytes) * float64(min(n, length)) / float64(length))
}

// appendLine appends the target as it is spooled and journalled:
//
//	ACTION[=CUT] TYPE [~]BYTES LENGTH NAME      drain hash ~184000048 2000000 shop:cart:7
func (t *Target) appendLine(dst []byte) []byte {
	dst = append(dst, t.Action.String()...)
	if t.Cut != "" {
		dst = append(append(dst, '='), t.Cut...)
	}
	dst = append(dst, ' ')
	dst = append(append(dst, t.Type.String()...), ' ')
	if t.Estimated {
		dst = append(dst, '~')
	}
	dst = append(strconv.AppendInt(dst, t.Bytes, 10), ' ')
	dst = append(strconv.AppendInt(dst, t.Length, 10), ' ')
	return append(keyspace.AppendSpelled(dst, []byte(t.Name)), '\n')
}

// parseTarget reverses appendLine, less the newline.
func parseTarget(line []byte) (Target, error) {
	var words [4][]byte
	rest := line
	for i := range words {
		end := bytes.IndexByte(rest, ' ')
		if end < 0 || end == len(rest)-1 {
			return Target{}, fmt.Errorf("%.80q is not a planned key", line)
		}
		words[i], rest = rest[:end], rest[end+1:]
	}
	var t Target
	if kind := string(words[1]); kind != keyspace.TypeUnknown.String() {
		t.Type = keyspace.TypeOf(kind)
	}
	action, cut, _ := bytes.Cut(words[0], []byte("="))
	act := slices.Index(actionNames[:], string(action))
	t.Cut = string(cut)
	words[2], t.Estimated = bytes.CutPrefix(words[2], []byte("~"))
	var badBytes, badLength, badName error
	t.Bytes, badBytes = strconv.ParseInt(string(words[2]), 10, 64)
	t.Length, badLength = strconv.ParseInt(string(words[3]), 10, 64)
	t.Name = string(rest)
	if rest[0] == '"' {
		rest, badName = keyspace.ParseName(t.Name)
		t.Name = string(rest)
	}
	if act < 0 || errors.Join(badBytes, badLength, badName) != nil {
		return Target{}, fmt.Errorf("%.80q is not a planned key", line)
	}
	t.Action = Action(act)
	return t, nil
}

// IsCollection reports whether a type has elements that can be removed a few at a time.
func IsCollection(kind keyspace.Type) bool {
	return HasMembers(kind) || kind == keyspace.TypeList || kind == keyspace.TypeStream
}

// HasMembers reports whether a type has a SCAN command of its own.
func HasMembers(kind keyspace.Type) bool {
	return kind == keyspace.TypeHash || kind == keyspace.TypeSet || kind == keyspace.TypeZSet
}
