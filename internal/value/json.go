package value

import (
	"bufio"
	"encoding/base64"
	"io"
	"math"

	"redisops/internal/keyspace"
)

// JSONWriter is the [Sink] that writes one JSON object per key and line.
//
// Names of keys and hash fields have the key spelling. Any other bytes are a
// JSON string if they are UTF-8, and {"base64": "..."} if not. A line reaches
// the output only when its key ends; a long one waits in a temporary file.
type JSONWriter struct {
	out *bufio.Writer
	key *keyspace.Key
	// line has the key's line so far. aside has what goes in later: a string
	// whose form is not yet known, field expiries, a group's consumers.
	line, aside spool
	text        utf8Check
	// listed says that the open array or object has an item, so needs a comma.
	listed     bool
	inGroup    bool
	groupsDone bool
	names      keyspace.RowEncoder
}

// NewJSONWriter writes to w. Long lines wait in spoolDir, or in the system's
// temporary folder if that is empty.
func NewJSONWriter(w io.Writer, spoolDir string) *JSONWriter {
	return &JSONWriter{out: bufio.NewWriterSize(w, outputBuffer), line: spool{dir: spoolDir}, aside: spool{dir: spoolDir}}
}

// Flush writes out the keys that have ended.
func (j *JSONWriter) Flush() error { return j.out.Flush() }

var jsonOpenings = [keyspace.TypeCount]string{
	keyspace.TypeString: `,"value":`,
	keyspace.TypeList:   `,"value":[`,
	keyspace.TypeSet:    `,"value":[`,
	keyspace.TypeZSet:   `,"value":[`,
	keyspace.TypeHash:   `,"value":{`,
	keyspace.TypeStream: `,"value":{"entries":[`,
	keyspace.TypeArray:  `,"payload":`,
	keyspace.TypeModule: `,"payload":`,
}

// BeginKey implements [Sink].
func (j *JSONWriter) BeginKey(k *keyspace.Key) error {
	j.key = k
	buf := keyspace.AppendInt(append(j.line.buf, `{"schema":1,"db":`...), int64(k.DB))
	buf = j.names.AppendJSONName(append(buf, `,"key":`...), k.Name)
	if buf = append(buf, `,"type":"`...); k.Type == keyspace.TypeModule {
		buf = appendEscaped(buf, []byte(k.TypeName()))
	} else {
		buf = append(buf, k.Type.String()...)
	}
	buf = append(buf, `","expires_at":`...)
	if k.Expires {
		buf = appendTime(buf, k.ExpiresAt)
	} else {
		buf = append(buf, "null"...)
	}
	buf = append(buf, jsonOpenings[k.Type]...)
	j.line.buf = buf
	return nil
}

// item returns the line, ready for the next item of the open array or object.
func (j *JSONWriter) item() []byte {
	if j.listed {
		return append(j.line.buf, ',')
	}
	j.listed = true
	return j.line.buf
}

// asideItem is item for the list that is kept aside.
func (j *JSONWriter) asideItem() []byte {
	if j.aside.size() > 0 {
		return append(j.aside.buf, ',')
	}
	return j.aside.buf
}

// Bytes implements [Sink].
func (j *JSONWriter) Bytes(piece []byte) error {
	j.text.add(piece)
	_, err := j.aside.Write(piece)
	return err
}

// Element implements [Sink].
func (j *JSONWriter) Element(e *Element) error {
	switch buf := j.item(); j.key.Type {
	case keyspace.TypeHash:
		j.line.buf = appendBytes(append(j.names.AppendJSONName(buf, e.Name), ':'), e.Value)
	case keyspace.TypeZSet:
		buf = append(appendBytes(append(buf, `{"member":`...), e.Name), `,"score":`...)
		if math.IsInf(e.Score, 0) { // JSON has no such number
			j.line.buf = append(AppendScore(append(buf, '"'), e.Score), `"}`...)
		} else {
			j.line.buf = append(AppendScore(buf, e.Score), '}')
		}
	default:
		j.line.buf = appendBytes(buf, e.Name)
	}
	if e.ExpiresAt != 0 {
		j.aside.buf = appendTime(append(j.names.AppendJSONName(j.asideItem(), e.Name), ':'), e.ExpiresAt)
		if err := j.aside.settle(); err != nil {
			return err
		}
	}
	return j.line.settle()
}

// Entry implements [Sink].
func (j *JSONWriter) Entry(e *Entry) error {
	buf := append(appendID(append(j.item(), `{"id":`...), e.ID), `,"fields":[`...)
	for i, field := range e.Fields {
		if i > 0 {
			buf = append(buf, ',')
		}
		buf = appendBytes(buf, field)
	}
	buf = append(buf, "]}"...)
	j.line.buf = buf
	return j.line.settle()
}

// Stream implements [Sink].
func (j *JSONWriter) Stream(s *Stream) error {
	buf := appendID(append(j.line.buf, `],"last_id":`...), s.LastID)
	if s.HasHistory {
		buf = appendID(append(appendNumber(buf, "entries_added", s.EntriesAdded), `,"max_deleted_id":`...), s.MaxDeletedID)
	} else {
		buf = append(buf, `,"entries_added":null,"max_deleted_id":null`...)
	}
	buf = append(buf, `,"groups":[`...)
	j.line.buf = buf
	return nil
}

// Group implements [Sink].
func (j *JSONWriter) Group(g *Group) error {
	if err := j.endGroup(","); err != nil {
		return err
	}
	buf := appendBytes(append(j.line.buf, `{"name":`...), g.Name)
	buf = appendNumber(appendID(append(buf, `,"last_delivered_id":`...), g.LastDelivered), "entries_read", g.EntriesRead)
	buf = append(buf, `,"pending":[`...)
	j.line.buf, j.inGroup, j.listed = buf, true, false
	return j.line.settle()
}

func (j *JSONWriter) endGroup(separator string) error {
	if !j.inGroup {
		return nil
	}
	j.inGroup = false
	return j.insertAside(`],"consumers":[`, "]}"+separator)
}

func (j *JSONWriter) insertAside(before, after string) error {
	j.line.buf = append(j.line.buf, before...)
	err := j.aside.drain(&j.line)
	j.line.buf = append(j.line.buf, after...)
	return err
}

// Consumer implements [Sink].
func (j *JSONWriter) Consumer(c *Consumer) error {
	buf := appendBytes(append(j.asideItem(), `{"name":`...), c.Name)
	j.aside.buf = append(appendTime(append(buf, `,"seen_at":`...), c.SeenAt), '}')
	return j.aside.settle()
}

// Pending implements [Sink].
func (j *JSONWriter) Pending(p *Pending) error {
	buf := append(appendID(append(j.item(), `{"id":`...), p.ID), `,"consumer":`...)
	if p.Released {
		buf = append(buf, `null,"delivered_at":null`...)
	} else {
		buf = appendTime(append(appendBytes(buf, p.Consumer), `,"delivered_at":`...), p.DeliveredAt)
	}
	j.line.buf = append(appendNumber(buf, "deliveries", p.Deliveries), '}')
	return j.line.settle()
}

func (j *JSONWriter) endGroups() error {
	if j.groupsDone {
		return nil
	}
	err := j.endGroup("")
	j.line.buf, j.groupsDone = append(j.line.buf, ']'), true
	return err
}

// Idempotency implements [Sink].
func (j *JSONWriter) Idempotency(i *Idempotency) error {
	err := j.endGroups()
	j.line.buf = appendNumber(appendNumber(j.line.buf, "idmp_duration", i.Seconds), "idmp_maxsize", i.MaxSize)
	return err
}

// EndKey implements [Sink].
func (j *JSONWriter) EndKey() error {
	defer j.AbandonKey()
	if err := j.finishValue(); err != nil {
		return err
	}
	j.line.buf = append(j.line.buf, '}', '\n')
	return j.line.drain(j.out)
}

func (j *JSONWriter) finishValue() (err error) {
	switch t := j.key.Type; {
	case t == keyspace.TypeString && j.text.valid():
		j.line.buf = append(j.line.buf, '"')
		err = j.aside.drain(escapingWriter{&j.line})
		j.line.buf = append(j.line.buf, '"')
	case t == keyspace.TypeString || IsOpaque(t):
		j.line.buf = append(j.line.buf, base64Opening...)
		encoder := base64.NewEncoder(base64.StdEncoding, &j.line)
		if err = j.aside.drain(encoder); err == nil {
			err = encoder.Close()
		}
		j.line.buf = append(j.line.buf, `"}`...)
	case t == keyspace.TypeStream:
		err = j.endGroups()
		j.line.buf = append(j.line.buf, '}')
	case t == keyspace.TypeHash && j.aside.size() > 0:
		err = j.insertAside(`},"field_expires_at":{`, "}")
	case t == keyspace.TypeSet && j.aside.size() > 0:
		err = j.insertAside(`],"member_expires_at":{`, "}")
	case t == keyspace.TypeHash:
		j.line.buf = append(j.line.buf, '}')
	default:
		j.line.buf = append(j.line.buf, ']')
	}
	return err
}

// AbandonKey implements [Sink].
func (j *JSONWriter) AbandonKey() {
	j.line.reset()
	j.aside.reset()
	j.text, j.listed, j.inGroup, j.groupsDone = utf8Check{}, false, false, false
}
