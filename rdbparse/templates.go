package rdbparse

import (
	"fmt"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
)

// A template is the field names that many hashes share, from Redis 8.10 on. Such
// a hash holds only its values. It begins with one of these:
//
//	typeTemplatePacked     listpack of template ID, values
//	typeTemplate           template ID; one string for each field follows
//	typeOwnTemplatePacked  names, listpack of a number, values
//	typeOwnTemplate        names; one string for each field follows
//
// The names are 0 and a listpack, or 1 and n × string.
type template [][]byte

// templates are those of a dump, by ID. They precede all keys, and must be held:
// without them not even the end of a hash can be found.
type templates struct {
	byID map[uint64]template
	// bytes is the memory that they take here.
	bytes int64
}

// largestTemplates bounds the memory for a dump's templates, in bytes.
const largestTemplates = 512 << 20

// read takes in a template record: ID, n × name.
func (t *templates) read(in *input) {
	id := in.number()
	fields, bytes := in.fieldNames(largestTemplates - t.bytes)
	if t.byID[id] != nil {
		in.damaged("hash template %d for the second time", id)
	}
	if t.byID == nil {
		t.byID = map[uint64]template{}
	}
	t.byID[id], t.bytes = fields, t.bytes+bytes
}

// fieldNames reads n × name, and says how much of room they take.
func (in *input) fieldNames(room int64) (fields template, bytes int64) {
	const templateBytes, bytesPerName = 64, 32
	bytes = templateBytes
	for n := in.count(); n > 0 && in.ok(); n-- {
		header := in.stringHeader()
		if bytes += bytesPerName + header.length; bytes > room {
			in.fail(fmt.Errorf("at offset %d the hash templates need more than the limit of %s, or the dump is damaged: scan the server itself",
				in.offset(), keyspace.FormatSize(largestTemplates)))
			break
		}
		fields = append(fields, in.appendBody(nil, header))
	}
	if len(fields) == 0 {
		in.damaged("a hash template without fields")
	}
	return fields, bytes
}

func (t *templates) find(in *input, id uint64) template {
	if t.byID[id] == nil {
		in.damaged("a hash of template %d, which the dump does not define", id)
	}
	return t.byID[id]
}

func (in *input) ownTemplate() template {
	const packedNames, plainNames = 0, 1
	switch form := in.number(); form {
	case packedNames:
		return new(unpacker).entries(in, listpack)
	case plainNames:
		fields, _ := in.fieldNames(largestTemplates)
		return fields
	default:
		in.damaged("field names of kind %d", form)
		return nil
	}
}

// beginHash reads a hash up to its first value, and returns its fields. Packed
// values are left in u, and returned; if they are nil, the values follow as strings.
func (t *templates) beginHash(in *input, layout valueType, u *unpacker) (fields template, values [][]byte) {
	switch layout {
	case typeTemplate:
		return t.find(in, in.number()), nil
	case typeOwnTemplate:
		return in.ownTemplate(), nil
	case typeOwnTemplatePacked:
		fields = in.ownTemplate()
	}
	entries := u.entries(in, listpack)
	if layout == typeTemplatePacked && len(entries) > 0 {
		fields = t.find(in, uint64(in.integerOf(entries[0])))
	}
	if len(entries) != 1+len(fields) {
		in.damaged("a hash whose values do not match its template")
		return nil, nil
	}
	return fields, entries[1:]
}

func (d *decoder) measureTemplateHash() memmodel.Size {
	fields, packed := d.templates.beginHash(d.in, d.valueType, &d.unpacker)
	d.key.Length = int64(len(fields))
	value := func(i int) memmodel.Element {
		if packed != nil {
			return memmodel.ElementOf(packed[i])
		}
		return d.in.element()
	}
	if chosen := d.options.Server; chosen != nil && !memmodel.HasTemplates(*chosen) {
		d.hash.Begin(d.model, memmodel.FromElements, d.key.Length)
		for i, field := range fields {
			d.hash.Add(memmodel.ElementOf(field), value(i), 0)
		}
		return d.endHash()
	}
	var hash memmodel.TemplateHash
	hash.Begin(d.model, packed != nil)
	for i := range fields {
		hash.Add(value(i))
	}
	return hash.End()
}

func (v *valueDecoder) decodeTemplateHash() {
	fields, packed := v.templates.beginHash(v.in, v.layout, &v.unpacker)
	for i, field := range fields {
		if packed != nil {
			v.element.Value = packed[i]
		} else {
			v.text = v.appendString(v.text[:0])
			v.element.Value = v.text
		}
		v.element.Name = field
		v.passElement()
	}
}
