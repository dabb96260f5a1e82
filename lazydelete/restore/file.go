package restore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cespare/xxhash/v2"

	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/lazydelete"
)

// savedFile is a command file that has been found sound, as far as its summary says.
type savedFile struct {
	file    *os.File
	summary value.Summary
	options *lazydelete.Options
	// entriesAs is [Request.As].
	entriesAs string
	// run comes from the file's contents, so a restore that is run again builds
	// under the same temporary names, and clears what the last one left there.
	run string
}

func openSaved(ctx context.Context, path string, options *lazydelete.Options) (*savedFile, error) {
	// Checked before opening, which would wait for a pipe's writer.
	info, err := os.Stat(path)
	if path == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file: restore checks all of a file before it writes, so save a stream to a file first", path)
	}
	f := &savedFile{options: options}
	if f.file, err = os.Open(path); err != nil {
		return nil, err
	}
	sum := xxhash.New()
	f.summary, err = value.Verify(io.TeeReader(f.contents(ctx, info.Size()), sum))
	if errors.Is(err, value.ErrTruncated) && (info.Size() == 0 || value.LabelOf(f.contents(ctx, info.Size())) != "") {
		err = fmt.Errorf("%w. If its deletion stopped early, the keys are still on the server: "+
			"`redisops delete SERVER --resume --abandon` puts back those that are hidden", err)
	} else if errors.Is(err, value.ErrTruncated) {
		err = fmt.Errorf("%w. Nothing was restored: copy the file again, or export the keys again", err)
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.run = fmt.Sprintf("%016x", sum.Sum64())[:keyspace.RunIDLength]
	return f, nil
}

func (f *savedFile) close() { _ = f.file.Close() }

// contents reads so many bytes from the file's start, moving the progress bar, until ctx ends.
func (f *savedFile) contents(ctx context.Context, size int64) io.Reader {
	f.options.StartPhase(size)
	return &meteredReader{ctx, io.NewSectionReader(f.file, 0, size), f.options.Progress}
}

type meteredReader struct {
	ctx      context.Context
	from     io.Reader
	progress *keyspace.Progress
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.from.Read(p)
	m.progress.Done.Add(int64(n))
	return n, err
}

// A keyTaker is given the keys of one database.
type keyTaker interface {
	// add may read the key's commands from saved. Place counts the file's keys from 0.
	add(ctx context.Context, place int, key *value.SavedKey, saved *value.Reader) error
	// flush finishes with the keys so far.
	flush(ctx context.Context) error
}

// hand gives each key to the taker of its database, if there is one. See [value.Reader.SizeStrings].
func (f *savedFile) hand(ctx context.Context, takers map[int]keyTaker, sizeStrings bool) error {
	saved := value.NewReader(f.contents(ctx, f.summary.Bytes))
	saved.SizeStrings = sizeStrings
	var current keyTaker
	for place := 0; ; place++ {
		key, err := saved.NextKey()
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if current != nil && (key == nil || takers[key.DB] != current) {
			if err := current.flush(ctx); err != nil {
				return err
			}
		}
		if key == nil {
			return nil
		}
		current = takers[key.DB]
		if current == nil {
			continue
		}
		if key.Part == value.Entries {
			renamed := *key
			renamed.Name = bytes.ReplaceAll([]byte(f.entriesAs), []byte("*"), key.Name)
			key = &renamed
		}
		if err := current.add(ctx, place, key, saved); err != nil {
			return err
		}
	}
}
