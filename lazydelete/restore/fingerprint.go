package restore

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// fingerprint sums up a value in the same way whether it comes from the file or
// from a server, in whatever pieces and order. It leaves out TTLs and a stream's
// groups, which change through mere use.
type fingerprint struct {
	kind keyspace.Type
	// length is what the server's length command would answer.
	length int64
	// ordered takes strings, lists and streams. Unordered adds up the hashes of other elements.
	ordered   *xxhash.Digest
	unordered uint64
	// fields are the hashes of the last HSET's names, and of its pairs.
	fields [][2]uint64
}

func newFingerprint() *fingerprint { return &fingerprint{ordered: xxhash.New()} }

func (f *fingerprint) reset(kind keyspace.Type) {
	f.ordered.Reset()
	f.kind, f.length, f.unordered = kind, 0, 0
}

func (f *fingerprint) sum() uint64 { return f.ordered.Sum64() + f.unordered }

func (f *fingerprint) addPiece(piece []byte) {
	_, _ = f.ordered.Write(piece)
	f.length += int64(len(piece))
	if value.IsOpaque(f.kind) {
		f.length = 1
	}
}

func (f *fingerprint) addInOrder(hashes ...uint64) {
	var word [8]byte
	for _, hash := range hashes {
		binary.LittleEndian.PutUint64(word[:], hash)
		_, _ = f.ordered.Write(word[:])
	}
}

// addElement returns the hashes of the element's name and of all of it.
func (f *fingerprint) addElement(name, text []byte, score float64) [2]uint64 {
	f.length++
	ofName := xxhash.Sum64(name)
	if f.kind == keyspace.TypeList {
		f.addInOrder(ofName)
		return [2]uint64{}
	}
	var parts [24]byte
	binary.LittleEndian.PutUint64(parts[0:], ofName)
	binary.LittleEndian.PutUint64(parts[8:], xxhash.Sum64(text))
	binary.LittleEndian.PutUint64(parts[16:], math.Float64bits(score+0)) // some encodings keep -0 as 0
	whole := xxhash.Sum64(parts[:])
	f.unordered += whole
	return [2]uint64{ofName, whole}
}

func (f *fingerprint) addEntry(id value.ID, fields [][]byte) {
	f.length++
	f.addInOrder(id.MS, id.Seq, uint64(len(fields)))
	for _, field := range fields {
		f.addInOrder(xxhash.Sum64(field))
	}
}

// addCommand takes one of the file's commands, whose grammar has been checked.
func (f *fingerprint) addCommand(command value.Command) {
	switch args := command.Args; string(args[0]) {
	case "SET", "APPEND":
		f.addPiece(args[2])
	case "RESTORE":
		f.addPiece(args[3])
	case "XADD":
		id, _ := value.ParseID(args[2])
		f.addEntry(id, args[3:])
	case "XTRIM": // the entries so far were placeholders
		f.reset(f.kind)
	case "ZADD":
		for member := range command.Elements() {
			score, _ := strconv.ParseFloat(string(member.Value), 64)
			f.addElement(member.Name, nil, score)
		}
	case "HPEXPIREAT":
	default:
		f.fields = f.fields[:0]
		for member := range command.Elements() {
			f.fields = append(f.fields, f.addElement(member.Name, member.Value, 0))
		}
	}
}

// dropField takes out the field of an HPEXPIREAT, which follows the command that set it.
func (f *fingerprint) dropField(expiry value.Command) {
	name := xxhash.Sum64(expiry.Args[len(expiry.Args)-1])
	if at := slices.IndexFunc(f.fields, func(hashes [2]uint64) bool { return hashes[0] == name }); at >= 0 {
		f.unordered -= f.fields[at][1]
		f.length--
	}
}

// fingerprints is the [value.Sink] that sums up each key it is given whole.
type fingerprints struct {
	*fingerprint
	sums []uint64
}

// next returns the sums in turn.
func (f *fingerprints) next() uint64 {
	sum := f.sums[0]
	f.sums = f.sums[1:]
	return sum
}

func (f *fingerprints) BeginKey(k *keyspace.Key) error {
	f.reset(k.Type)
	return nil
}

func (f *fingerprints) Bytes(piece []byte) error {
	f.addPiece(piece)
	return nil
}

func (f *fingerprints) Element(e *value.Element) error {
	f.addElement(e.Name, e.Value, e.Score)
	return nil
}

func (f *fingerprints) Entry(e *value.Entry) error {
	f.addEntry(e.ID, e.Fields)
	return nil
}

func (f *fingerprints) EndKey() error {
	f.sums = append(f.sums, f.sum())
	return nil
}

func (*fingerprints) Stream(*value.Stream) error           { return nil }
func (*fingerprints) Group(*value.Group) error             { return nil }
func (*fingerprints) Consumer(*value.Consumer) error       { return nil }
func (*fingerprints) Pending(*value.Pending) error         { return nil }
func (*fingerprints) Idempotency(*value.Idempotency) error { return nil }
func (*fingerprints) AbandonKey()                          {}
