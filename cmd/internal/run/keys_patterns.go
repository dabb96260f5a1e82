package run

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// heldRows keeps the rows of `keys` in a temporary file, since a key's pattern is
// known only when all names have been read.
type heldRows struct {
	file   *os.File
	out    *bufio.Writer
	shards map[int]*keyspace.Shard
	record []byte
}

func holdRows() (*heldRows, error) {
	file, err := os.CreateTemp("", ".redisops-keys-")
	if err != nil {
		return nil, cannotHold(err)
	}
	// Without a name, the key names are gone with the process, however that ends.
	_ = os.Remove(file.Name())
	return &heldRows{file: file, out: bufio.NewWriterSize(file, 256<<10), shards: map[int]*keyspace.Shard{}}, nil
}

func cannotHold(err error) error {
	return fmt.Errorf("--pattern-column needs a temporary file (%w): set TMPDIR to a directory with room for the rows", err)
}

// A held row is these, and then the name and the module's name.
const (
	// shard, database, bytes, length, expiry, idle time, and the two lengths of text
	heldNumbers = 8
	// known fields, type, encoding, frequency, and whether it expires and is estimated
	heldBytes = 6
)

func (h *heldRows) add(k *keyspace.Key) error {
	h.shards[k.Shard.Index] = k.Shard
	h.record = h.record[:0]
	for _, n := range [heldNumbers]int64{
		int64(k.Shard.Index), int64(k.DB), k.Bytes, k.Length, k.ExpiresAt, k.Idle, int64(len(k.Name)), int64(len(k.Module)),
	} {
		h.record = binary.AppendVarint(h.record, n)
	}
	h.record = append(h.record, byte(k.Known), byte(k.Type), byte(k.Encoding), k.Frequency, bit(k.Expires), bit(k.Estimated))
	h.record = append(append(h.record, k.Name...), k.Module...)
	if _, err := h.out.Write(h.record); err != nil {
		return cannotHold(err)
	}
	return nil
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// each passes on the rows in their order, until take fails.
func (h *heldRows) each(take func(*keyspace.Key) error) error {
	if err := h.out.Flush(); err != nil {
		return cannotHold(err)
	}
	in := bufio.NewReaderSize(io.NewSectionReader(h.file, 0, 1<<62), 256<<10)
	var k keyspace.Key
	for {
		if err := h.read(in, &k); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return cannotHold(err)
		}
		if err := take(&k); err != nil {
			return err
		}
	}
}

func (h *heldRows) read(in *bufio.Reader, k *keyspace.Key) (err error) {
	var n [heldNumbers]int64
	for i := range n {
		if n[i], err = binary.ReadVarint(in); err != nil {
			return err
		}
	}
	nameEnd := heldBytes + int(n[6])
	h.record = slices.Grow(h.record[:0], nameEnd+int(n[7]))[:nameEnd+int(n[7])]
	_, err = io.ReadFull(in, h.record)
	b := h.record
	*k = keyspace.Key{
		Shard: h.shards[int(n[0])], DB: int(n[1]), Bytes: n[2], Length: n[3], ExpiresAt: n[4], Idle: n[5],
		Known: keyspace.Fields(b[0]), Type: keyspace.Type(b[1]), Encoding: keyspace.Encoding(b[2]), Frequency: b[3],
		Expires: b[4] == 1, Estimated: b[5] == 1, Name: b[heldBytes:nameEnd], Module: string(b[nameEnd:]),
	}
	return err
}

func (h *heldRows) close() {
	_ = h.file.Close() // its contents are no longer wanted
	_ = os.Remove(h.file.Name())
}

// writeWithPatterns mines the names during the walk, and writes the rows after it.
func (j *job) writeWithPatterns(choice *keyChoice) error {
	held, err := holdRows()
	if err != nil {
		return err
	}
	defer held.close()
	rows, miner := choice.rows, j.newMiner()
	choice.pass = func(k *keyspace.Key) { rows.check(held.add(k)) }
	if _, err := j.walkWithSizeRules(choice, miner.Observer()); err != nil || rows.err != nil {
		return err
	}
	mined, rowOf := miner.Rows(), miner.RowFinder()
	texts := make([]string, len(mined))
	for i := range mined {
		texts[i] = mined[i].Text
		if j.Redact {
			texts[i] = j.redactor.Pattern(texts[i])
		}
	}
	rows.check(held.each(func(k *keyspace.Key) error {
		rows.pattern = pattern.Other
		if i := rowOf(k.Name); i >= 0 {
			rows.pattern = texts[i]
		}
		rows.write(k)
		return rows.err
	}))
	return nil
}
