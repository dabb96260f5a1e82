package keyspace

import (
	"bytes"
	"sync"
)

// A Tombstone is the name that a key carries while it is being deleted or restored:
//
//	KEY:redisops-STATE-RUN-SLOT     shop:cart:7:redisops-deleting-k3v9x0q2mb-07fz
//
// The key comes first, so that ACL patterns such as ~shop:* still cover it. SLOT
// is four characters that give the whole name the key's own CRC. As nothing
// added is a brace, both names lie in one cluster slot whether or not the key
// has a hash tag, and a name that only looks like a tombstone fails the check.
//
// Tombstones outlive the program that made them, so this layout is a stored
// format: a change needs a new state word.
type Tombstone struct {
	Key []byte
	// Run is [RunIDLength] digits and lower-case letters.
	Run   string
	State TombstoneState
}

// RunIDLength is the length of the ID that ties a tombstone to the run that made it.
const RunIDLength = 10

// TombstoneState says what may be done with a tombstone.
type TombstoneState string

// The states of a tombstone.
const (
	// Deleting may be removed, and may be partly drained already.
	Deleting TombstoneState = "deleting"
	// Unsaved is whole, and must not be removed before it is in a backup.
	Unsaved TombstoneState = "unsaved"
	// LeftEnd and RightEnd are items that were cut off the list of that name, the
	// innermost first. Like Unsaved, they must be saved or put back.
	LeftEnd  TombstoneState = "left-end"
	RightEnd TombstoneState = "right-end"
	// Restoring is a key that a restore has not finished building.
	Restoring TombstoneState = "restoring"
)

// OwedBackup reports whether a tombstone in this state may be the only copy of its data.
func (s TombstoneState) OwedBackup() bool { return s == Unsaved || s == LeftEnd || s == RightEnd }

// TombstoneGlob matches every tombstone. [IsTombstone] has the last word.
const TombstoneGlob = "*" + tombstoneMarker + "*"

const (
	tombstoneMarker = ":redisops-"
	slotTextLength  = 4
	// tombstoneTail is the length of "-RUN-SLOT".
	tombstoneTail = 1 + RunIDLength + 1 + slotTextLength
	base36        = "0123456789abcdefghijklmnopqrstuvwxyz"
)

// AppendName appends the tombstone's name to dst.
func (t Tombstone) AppendName(dst []byte) []byte {
	start := len(dst)
	dst = append(dst, t.Key...)
	dst = append(dst, tombstoneMarker...)
	dst = append(dst, t.State...)
	dst = append(dst, '-')
	dst = append(dst, t.Run...)
	dst = append(dst, '-', 0, 0, 0, 0)

	// The CRC is linear: the last four bytes change it by their own CRC.
	ofKey := crc16(0, t.Key)
	ofName := crc16(ofKey, dst[start+len(t.Key):])
	copy(dst[len(dst)-slotTextLength:], slotTexts()[(ofKey^ofName)%SlotCount][:])
	return dst
}

// slotTexts holds, for each slot, the first four base-36 characters that hash to it.
var slotTexts = sync.OnceValue(func() *[SlotCount][slotTextLength]byte {
	texts := new([SlotCount][slotTextLength]byte)
	for n, missing := 0, SlotCount; missing > 0; n++ {
		text := [slotTextLength]byte{base36[n/36/36/36], base36[n/36/36%36], base36[n/36%36], base36[n%36]}
		if found := &texts[crc16(0, text[:])%SlotCount]; found[0] == 0 {
			*found = text
			missing--
		}
	}
	return texts
})

// IsTombstone reports whether name is a [Tombstone]. It rules out nearly every
// other name by looking at two bytes.
func IsTombstone(name []byte) bool {
	return len(name) > slotTextLength && name[len(name)-slotTextLength-1] == '-' && hasTombstoneTail(name)
}

// hasTombstoneTail is apart so that [IsTombstone] is small enough to be inlined.
func hasTombstoneTail(name []byte) bool {
	if len(name) <= tombstoneTail || name[len(name)-tombstoneTail] != '-' {
		return false
	}
	_, state := cutTombstone(name)
	return state != ""
}

// ParseTombstone takes a tombstone's name apart. The result's Key is part of name.
func ParseTombstone(name []byte) (Tombstone, bool) {
	if !IsTombstone(name) {
		return Tombstone{}, false
	}
	key, state := cutTombstone(name)
	return Tombstone{Key: key, State: state, Run: string(name[len(name)-tombstoneTail+1:][:RunIDLength])}, true
}

// cutTombstone checks all of a name but the two hyphens of its tail. The state
// is empty if the name is no tombstone.
func cutTombstone(name []byte) ([]byte, TombstoneState) {
	head, tail := name[:len(name)-tombstoneTail], name[len(name)-tombstoneTail:]
	for _, state := range [...]TombstoneState{Deleting, Unsaved, Restoring, LeftEnd, RightEnd} {
		rest, hasState := bytes.CutSuffix(head, []byte(state))
		key, hasMarker := bytes.CutSuffix(rest, []byte(tombstoneMarker))
		if hasState && hasMarker && isBase36(tail[1:1+RunIDLength]) && isBase36(tail[2+RunIDLength:]) &&
			crc16(0, key)%SlotCount == crc16(0, name)%SlotCount {
			return key, state
		}
	}
	return nil, ""
}

func isBase36(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 && c-'a' > 'z'-'a' {
			return false
		}
	}
	return true
}
