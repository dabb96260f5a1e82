package rdbparse

import (
	"context"
	"errors"
	"io"

	"redisops/internal/keyspace"
	"redisops/internal/value"
)

// Extraction passes the contents of chosen keys to a sink, and skips the other
// keys at the speed of a plain scan. Its sources share the sink, so they must
// be walked one at a time.
type Extraction struct {
	Sink value.Sink
	// Choose, if not nil, may refuse a key that the walk's filter selects. The
	// key has its name, database, type and expiry.
	Choose func(k *keyspace.Key) bool
	// LeftOut, if not nil, hears of each part of a passed key that no sink can take.
	LeftOut func(k *keyspace.Key, what string)
	// WithoutOwners passes pending entries without their consumers. That saves
	// holding a group's pending list, at about 6 bytes an entry.
	WithoutOwners bool
	// Err is the sink's first error, which ended the extraction.
	Err error
}

// Source returns d as a source that also feeds the extraction.
func (e *Extraction) Source(d *Dump) keyspace.Source { return extractedDump{d, e} }

type extractedDump struct {
	*Dump
	extraction *Extraction
}

func (x extractedDump) Scan(ctx context.Context, sink *keyspace.Sink) error {
	e := x.extraction
	if e.Err != nil {
		return e.Err
	}
	// A key's size is known only after its value has gone by.
	early := *sink.Filter
	early.MinBytes, early.Big = 0, nil
	return x.read(ctx, sink, func(records *decoder) {
		relay := newRelay(e, records, sink.Filter)
		for ; records.next(); sink.Commit() {
			if key := records.key; early.Keeps(key) && (e.Choose == nil || e.Choose(key)) {
				relay.passValue()
			} else {
				records.measure()
			}
			if !records.in.ok() {
				return
			}
		}
	})
}

// heldBytes is the largest stored value that is decoded after it has been measured.
const heldBytes = 1 << 20

// A relay lets one value be both measured and decoded. It captures the bytes
// that the walker passes over, and decodes them when the key has proved whole
// and wanted. A value too large to hold is decoded meanwhile, on a goroutine.
type relay struct {
	*Extraction
	records *decoder
	filter  *keyspace.Filter
	values  valueDecoder
	// key is the sink's copy of the walker's record.
	key   keyspace.Key
	start int64
	held  []byte
	// pipe is nil unless a goroutine is decoding; decoded is closed when that ends.
	pipe    *io.PipeWriter
	decoded chan struct{}
}

func newRelay(e *Extraction, records *decoder, filter *keyspace.Filter) *relay {
	r := &relay{Extraction: e, records: records, filter: filter}
	r.values = valueDecoder{in: new(input), sink: e.Sink, version: records.header.version, withoutOwners: e.WithoutOwners}
	r.values.templates = &records.templates
	return r
}

func (r *relay) passValue() {
	in, key := r.records.in, r.records.key
	r.held, r.start, r.pipe = r.held[:0], in.offset(), nil
	in.startCapture(r)
	r.records.measure()
	in.stopCapture()

	wanted := in.ok() && r.filter.Keeps(key)
	switch {
	case r.pipe != nil:
		_ = r.pipe.Close() // it cannot fail
		<-r.decoded
		r.key = *key
	case wanted:
		r.prepare(r.held)
		r.values.decode(&r.key)
	default:
		return
	}
	if err := r.values.in.err; err != nil {
		in.fail(err)
	}
	if wanted && in.ok() {
		r.finish()
	} else {
		r.Sink.AbandonKey()
	}
	if r.Err = r.values.sinkErr; r.Err != nil {
		in.fail(r.Err)
	}
}

func (r *relay) prepare(data []byte) {
	r.key, r.values.layout = *r.records.key, r.records.valueType
	r.values.in.reset(data)
	r.values.in.base = r.start
}

func (r *relay) finish() {
	r.values.check(r.Sink.EndKey())
	if r.LeftOut == nil {
		return
	}
	if r.values.lostIdempotentIDs {
		r.LeftOut(&r.key, value.IdempotentIDs)
	}
	if r.values.hadMemberExpiries && value.DropsMemberExpiries(r.Sink) {
		r.LeftOut(&r.key, "the TTLs of its members, which only JSON lines can hold")
	}
	if r.records.attached.exempt {
		r.LeftOut(&r.key, "its exemption from eviction")
	}
	if r.records.attached.memcachedFlags {
		r.LeftOut(&r.key, "its Memcached flags")
	}
	if r.records.attached.metadataClasses > 0 {
		r.LeftOut(&r.key, "the metadata that modules attached to it")
	}
}

// Write takes the captured bytes.
func (r *relay) Write(data []byte) (int, error) {
	if r.pipe != nil && len(data) > 0 {
		return r.pipe.Write(data)
	}
	if r.held = append(r.held, data...); len(r.held) <= heldBytes || r.pipe != nil {
		return len(data), nil
	}
	r.decodeMeanwhile()
	_, err := r.pipe.Write(r.held)
	return len(data), err
}

var errValueEnded = errors.New("a value is shorter than it was measured to be")

func (r *relay) decodeMeanwhile() {
	r.prepare(nil)
	reader, writer := io.Pipe()
	r.pipe, r.decoded = writer, make(chan struct{})
	in := r.values.in
	// The feed ends with the pipe, which the walker always closes.
	in.feed = startFeed(context.Background(), defaultChunkBytes, func() (*content, error) {
		return &content{Reader: reader, bytes: unknownSize, close: func() {}}, nil
	})
	go func() {
		defer close(r.decoded)
		defer in.feed.stop()
		r.values.decode(&r.key)
		if in.ok() {
			reader.CloseWithError(errValueEnded)
		} else {
			reader.CloseWithError(in.err)
		}
	}()
}
