package lazydelete

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"redisops/internal/keyspace"
)

// action is what a plan does to one key.
type action uint8

const (
	// actUnlink is one UNLINK.
	actUnlink action = iota
	// actUnlinkStream is one UNLINK, made sure to free in the background.
	actUnlinkStream
	// actDrain renames the key to a tombstone and empties that the cheapest way.
	actDrain
	// actScan is actDrain with a cursor for sorted sets too.
	actScan
	// actInPlace makes one pass over the key under its own name.
	actInPlace
	// actMembers is actInPlace for the members that match.
	actMembers
	// actPutBack renames an unsaved tombstone to its key's name.
	actPutBack

	actionCount
)

// actionNames are stored in journals and printed in plans.
var actionNames = [actionCount]string{"unlink", "unlink-stream", "drain", "scan", "in-place", "members", "put-back"}

func (a action) String() string { return actionNames[a] }

// drains reports whether the action empties a tombstone piece by piece.
func (a action) drains() bool { return a == actDrain || a == actScan }

// inPlace reports whether the action changes a key under its own name, piece by piece.
func (a action) inPlace() bool { return a == actInPlace || a == actMembers }

// unknown stands for a size or length that the server did not give.
const unknown = -1

// target is one key of a plan.
type target struct {
	name string
	// index is the key's place in the plan, from 0.
	index  int64
	bytes  int64
	length int64
	kind   keyspace.Type
	action action
	// estimated says that bytes rests on sampling.
	estimated bool
}

// elements is what the key adds to a count of elements. A string has none.
func (t *target) elements() int64 {
	if t.kind == keyspace.TypeString {
		return 0
	}
	return max(0, t.length)
}

// appendLine appends the target as it is spooled and journalled:
//
//	ACTION TYPE [~]BYTES LENGTH NAME      drain hash ~184000048 2000000 shop:cart:7
func (t *target) appendLine(dst []byte) []byte {
	dst = append(append(dst, t.action.String()...), ' ')
	dst = append(append(dst, t.kind.String()...), ' ')
	if t.estimated {
		dst = append(dst, '~')
	}
	dst = append(strconv.AppendInt(dst, t.bytes, 10), ' ')
	dst = append(strconv.AppendInt(dst, t.length, 10), ' ')
	return append(keyspace.AppendSpelled(dst, []byte(t.name)), '\n')
}

// parseTarget reverses appendLine, less the newline.
func parseTarget(line []byte) (target, error) {
	var words [4][]byte
	rest := line
	for i := range words {
		end := bytes.IndexByte(rest, ' ')
		if end < 0 || end == len(rest)-1 {
			return target{}, fmt.Errorf("%.80q is not a planned key", line)
		}
		words[i], rest = rest[:end], rest[end+1:]
	}
	t := target{kind: keyspace.TypeOf(string(words[1]))}
	act := slices.Index(actionNames[:], string(words[0]))
	words[2], t.estimated = bytes.CutPrefix(words[2], []byte("~"))
	var badBytes, badLength, badName error
	t.bytes, badBytes = strconv.ParseInt(string(words[2]), 10, 64)
	t.length, badLength = strconv.ParseInt(string(words[3]), 10, 64)
	if t.name = string(rest); rest[0] == '"' {
		rest, badName = keyspace.ParseName(t.name)
		t.name = string(rest)
	}
	if act < 0 || errors.Join(badBytes, badLength, badName) != nil {
		return target{}, fmt.Errorf("%.80q is not a planned key", line)
	}
	t.action = action(act)
	return t, nil
}

func isCollection(kind keyspace.Type) bool {
	return hasMembers(kind) || kind == keyspace.TypeList || kind == keyspace.TypeStream
}

// hasMembers reports whether a type has a SCAN command of its own.
func hasMembers(kind keyspace.Type) bool {
	return kind == keyspace.TypeHash || kind == keyspace.TypeSet || kind == keyspace.TypeZSet
}
