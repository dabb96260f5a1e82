// Package inspect explains what makes one key big.
//
// Start at [New]. An [Inspector] is given the contents of a key, from a dump or a
// server, and then returns its [Result].
package inspect

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/topn"
	"redisops/internal/value"
)

// Options say what an [Inspector] reports, and judges by.
type Options struct {
	// Top bounds each list: elements, patterns and groups.
	Top int
	// Values shows the start of strings, items, members and fields' values.
	Values bool
	Limits keyspace.Limits
	// Settings hold the server's encoding limits, as far as they are known.
	Settings memmodel.Settings
}

// Inspector is the [value.Sink] that describes the inside of one key, in
// bounded memory.
type Inspector struct {
	options Options
	kind    keyspace.Type
	ended   bool

	// sizes[n] counts the elements whose size has n bits.
	sizes             [64]struct{ elements, bytes int64 }
	elements, total   int64
	smallest, biggest int64
	largest           *topn.List[largeElement]
	packing           packing
	fields            fieldPatterns
	expiring          int64
	scores            scoreRange
	stream            streamTally
	text              stringTally
	squeeze           compressionSample
}

// largeElement keeps enough of an element to describe it.
type largeElement struct {
	bytes int64
	// place counts the elements before it.
	place int64
	name  string
	// head is the start of the element's data, which has dataBytes in all.
	head      []byte
	dataBytes int64
}

// New returns a sink for one key.
func New(options Options) *Inspector {
	// The advice needs the largest element even if none is to be listed.
	largest := topn.New(max(options.Top, 1), func(a, b *largeElement) int {
		return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(b.place, a.place))
	})
	return &Inspector{options: options, largest: largest}
}

// BeginKey implements [value.Sink].
func (n *Inspector) BeginKey(k *keyspace.Key) error {
	n.kind, n.packing = k.Type, packingOf(k.Type, &n.options.Settings)
	return nil
}

// EndKey implements [value.Sink].
func (n *Inspector) EndKey() error {
	n.ended = true
	return nil
}

// Done reports whether the inspector has had its key.
func (n *Inspector) Done() bool { return n.ended }

// AbandonKey implements [value.Sink].
func (n *Inspector) AbandonKey() { *n = *New(n.options) }

// Idempotency implements [value.Sink].
func (n *Inspector) Idempotency(*value.Idempotency) error { return nil }

// Bytes implements [value.Sink].
func (n *Inspector) Bytes(piece []byte) error {
	if n.kind == keyspace.TypeString {
		n.text.add(piece, &n.squeeze)
	}
	return nil
}

// Element implements [value.Sink].
func (n *Inspector) Element(e *value.Element) error {
	size, data := int64(len(e.Name)+len(e.Value)), e.Name
	switch n.kind {
	case keyspace.TypeHash:
		data = e.Value
		n.fields.add(e.Name, size)
	case keyspace.TypeZSet:
		n.scores.add(e.Score)
	}
	if e.ExpiresAt != 0 {
		n.expiring++
	}
	if longest := int64(max(len(e.Name), len(e.Value))); longest > n.packing.elementBytes && n.packing.noteOversized(longest) {
		n.packing.culprit = n.locate(e)
	}
	if n.ranks(size) {
		n.keep(size, n.locate(e), data)
	}
	n.measure(size, data)
	return nil
}

// shownName is the most of a field's or group's name that is reported.
const shownName = 256

func spellShort(name []byte) string {
	if len(name) > shownName {
		return keyspace.Spell(wholeRunes(name[:shownName])) + " ..."
	}
	return keyspace.Spell(name)
}

// locate names an element without showing its data. A set offers no such name.
func (n *Inspector) locate(e *value.Element) string {
	switch n.kind {
	case keyspace.TypeHash:
		return spellShort(e.Name)
	case keyspace.TypeZSet:
		return string(value.AppendScore(nil, e.Score))
	case keyspace.TypeList:
		return strconv.FormatInt(n.elements, 10)
	}
	return ""
}

// Entry implements [value.Sink]. An entry's data is its longest value.
func (n *Inspector) Entry(e *value.Entry) error {
	var size int64
	var data []byte
	for i := 1; i < len(e.Fields); i += 2 {
		pair := int64(len(e.Fields[i-1]) + len(e.Fields[i]))
		n.fields.add(e.Fields[i-1], pair)
		if size += pair; len(e.Fields[i]) > len(data) {
			data = e.Fields[i]
		}
	}
	n.stream.addEntry(e.ID)
	if n.ranks(size) {
		n.keep(size, e.ID.String(), data)
	}
	n.measure(size, data)
	return nil
}

func (n *Inspector) measure(size int64, data []byte) {
	if n.elements == 0 || size < n.smallest {
		n.smallest = size
	}
	n.elements, n.total, n.biggest = n.elements+1, n.total+size, max(n.biggest, size)
	bucket := &n.sizes[bits.Len64(uint64(size))]
	bucket.elements, bucket.bytes = bucket.elements+1, bucket.bytes+size
	if len(data) >= worthCompressing {
		n.squeeze.offer(data)
	}
}

func (n *Inspector) ranks(size int64) bool {
	last := n.largest.Last()
	return last == nil || size > last.bytes
}

func (n *Inspector) keep(size int64, name string, data []byte) {
	head := slices.Clone(data[:min(len(data), elementHead)])
	n.largest.Add(largeElement{bytes: size, place: n.elements, name: name, head: head, dataBytes: int64(len(data))})
}

// Result describes the key whose contents were passed in. Method says how they
// were sampled, and is empty if they were all read.
func (n *Inspector) Result(k *keyspace.Key, method string) *Result {
	result := &Result{
		Key:            keyspace.Row{Key: *k, Big: n.options.Limits.Over(k)},
		Slot:           new(keyspace.Slot(k.Name)),
		Node:           k.Shard.Name,
		Reading:        Reading{Elements: n.elements + n.text.bytes, Sampled: method != "", Method: method, Opaque: value.IsOpaque(k.Type)},
		FieldPatterns:  n.fields.top(n.options.Top),
		ExpiringFields: n.expiring,
	}
	if n.elements > 0 {
		result.Sizes = n.distribution()
	}
	largest := n.largest.Sorted()
	for _, e := range largest[:min(len(largest), n.options.Top)] {
		if k.Type == keyspace.TypeList && method != "" {
			e.name = "" // a place in the sample is not one in the list
		}
		result.Largest = append(result.Largest, LargeElement{Bytes: e.bytes, Name: e.name,
			Content: n.describe(e.head, e.dataBytes, shownElement)})
	}
	switch k.Type {
	case keyspace.TypeString:
		n.text.finish(&n.squeeze)
		if n.text.bytes > 0 || method == "" {
			result.Content = new(n.describe(n.text.head, max(n.text.bytes, k.Length), shownString))
		}
	case keyspace.TypeZSet:
		result.Scores = n.scores.result(k.Shard.Now)
	case keyspace.TypeStream:
		result.Stream = n.stream.result(k, method != "", n.options.Top)
	}
	result.Compressed = n.squeeze.share()
	result.Advice = (&adviser{Inspector: n, key: k, found: result}).advise()
	return result
}

func (n *Inspector) distribution() *ElementSizes {
	sizes := &ElementSizes{Total: n.total, Min: n.smallest, Mean: (n.total + n.elements/2) / n.elements, Max: n.biggest}
	for width, bucket := range n.sizes {
		if bucket.elements > 0 {
			sizes.Buckets = append(sizes.Buckets, SizeBucket{From: 1 << width >> 1, To: 1<<width - 1, Elements: bucket.elements,
				Bytes: bucket.bytes})
		}
	}
	return sizes
}

// The bytes of a value that --values shows.
const (
	shownElement = 120
	shownString  = 2048
)

func (n *Inspector) describe(head []byte, size int64, shown int) Content {
	content := Content{Holds: classify(head, size > int64(len(head)))}
	if n.options.Values {
		if content.Cut = size > int64(shown); content.Cut {
			head = wholeRunes(head[:min(len(head), shown)])
		}
		content.Value = keyspace.Spell(head)
	}
	return content
}
