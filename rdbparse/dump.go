// Package rdbparse turns the bytes of a dump into key records, in one pass and
// in flat memory.
//
// Start at [Open], which gives a [Dump] for each file, or at [FromReader]. A Dump
// is a keyspace.Source. Inside, a feed reads, decompresses and checksums ahead; an
// input offers the format's primitives; and a decoder frames each record and
// sizes its value with a memmodel.Model, without building the value.
package rdbparse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/serverinfo"
)

// StandardInput is the path that stands for [Options.Stdin].
const StandardInput = "-"

// Options supply what a file does not record. The zero value reads a dump as
// coming from a default server of the version that it names.
type Options struct {
	// Server, if not nil, chooses the memory model in place of the dump's own version.
	Server   *serverinfo.Product
	Settings memmodel.Settings
	// Stdin is read for the path [StandardInput].
	Stdin io.Reader
}

// Dump is one snapshot: a file, standard input or another stream.
type Dump struct {
	location
	set *dumpSet
}

// dumpSet is what the dumps of one [Open] share.
type dumpSet struct {
	options Options
	// chunkBytes is how much is read at a time.
	chunkBytes int
	// bytes is the size of all files, or 0 if one has no size.
	bytes     int64
	announced atomic.Pointer[keyspace.Progress]
}

// Open finds the dumps that paths name, in order. A path is a file (plain or
// compressed), a directory of such files, an appendonlydir or [StandardInput].
// Nothing stays open: each dump is opened when it is scanned.
func Open(paths []string, options Options) ([]*Dump, error) {
	set := &dumpSet{options: options, chunkBytes: defaultChunkBytes}
	var dumps []*Dump
	sized, piped := true, false
	for _, path := range paths {
		if path == StandardInput && piped {
			return nil, errors.New("standard input can be read only once: give - once, and the other dumps as files")
		}
		piped = piped || path == StandardInput
		locations, err := locate(path, options.Stdin)
		if err != nil {
			return nil, err
		}
		for _, found := range locations {
			dumps = append(dumps, &Dump{location: found, set: set})
			set.bytes += found.bytes
			sized = sized && found.bytes != unknownSize
		}
	}
	if len(dumps) == 1 {
		dumps[0].alone = true
	}
	if !sized {
		set.bytes = 0
	}
	return dumps, nil
}

// FromReader returns the dump that stream holds, to be scanned once. The stream
// must give io.EOF where the dump ends. It is read ahead on another goroutine, and
// is not closed: if a scan ends early, closing it ends a read that still waits.
func FromReader(name string, stream io.Reader, options Options) *Dump {
	options.Stdin = stream
	return &Dump{
		location: location{path: StandardInput, name: name, bytes: unknownSize},
		set:      &dumpSet{options: options, chunkBytes: defaultChunkBytes},
	}
}

// UseSettings replaces [Options.Settings] for all dumps that were opened with d. It must come before their scan.
func (d *Dump) UseSettings(settings memmodel.Settings) { d.set.options.Settings = settings }

// Name is the file's path, "standard input", or the name given to [FromReader].
func (d *Dump) Name() string {
	if d.path == StandardInput {
		return cmp.Or(d.name, "standard input")
	}
	return d.path
}

// Scan passes every key to sink, and verifies the checksum. Progress is counted
// in bytes of the file as stored.
func (d *Dump) Scan(ctx context.Context, sink *keyspace.Sink) error {
	return d.read(ctx, sink, func(records *decoder) {
		for records.next() && records.measure() {
			sink.Commit()
			records.emitInView(sink)
		}
	})
}

// read does all of a scan but the loop over the keys, which visit runs. If visit
// returns before the last key, the rest of the file is neither read nor verified.
func (d *Dump) read(ctx context.Context, sink *keyspace.Sink, visit func(*decoder)) error {
	shard := sink.Shard
	shard.Kind = keyspace.KindDump
	shard.Notes, shard.Gaps = append(shard.Notes, d.notes...), append(shard.Gaps, d.gaps...)
	// The first dump to start announces all of them, so that the time left is right from the start.
	if d.set.announced.Swap(sink.Progress) != sink.Progress {
		sink.Progress.Total.Add(d.set.bytes)
	}

	feed := startFeed(ctx, d.set.chunkBytes, func() (*content, error) { return d.open(&sink.Progress.Done) })
	defer feed.stop()
	records := newDecoder(&input{feed: feed}, &d.set.options, sink, &d.location)
	if !records.readHeader() {
		return records.in.err
	}
	visit(records)
	records.describeShard(feed)

	var unknown *unknownRecordError
	if errors.As(records.in.err, &unknown) {
		// This is a dump, and all before this record was read, even if that is no key.
		shard.Gapf("%v", unknown)
		return nil
	}
	return records.in.err
}

func (d *Dump) open(progress *atomic.Int64) (*content, error) {
	if d.path == StandardInput {
		if d.set.options.Stdin == nil {
			return nil, errors.New("there is no standard input to read")
		}
		return openContent(io.NopCloser(d.set.options.Stdin), unknownSize, progress)
	}
	file, err := os.Open(d.path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the file: %w", errors.Unwrap(err))
	}
	// The server may have renamed a new snapshot into place since the path was found.
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return openContent(file, sizeOf(info), progress)
}
