package report

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"

	"redisops/internal/keyspace"
)

// KeyRow is one key in a report. It is encoded by hand, without allocating,
// because `keys` writes millions of them.
type KeyRow struct {
	keyspace.Key
	// Big says that the key is over a limit.
	Big bool
}

// MarshalJSON implements [json.Marshaler].
func (r KeyRow) MarshalJSON() ([]byte, error) {
	return new(keyEncoder).appendJSON(nil, &r.Key, r.Big), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *KeyRow) UnmarshalJSON(data []byte) error {
	var saved struct {
		DB             int
		Key, Source    string
		Type, Encoding *string
		Bytes, Length  *int64
		ExpiresAt      json.RawMessage `json:"expires_at"`
		Idle           *int64          `json:"idle_seconds"`
		Frequency      *uint8
		Estimated, Big bool
	}
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	name, err := keyspace.ParseName(saved.Key)
	if err != nil {
		return err
	}
	*r = KeyRow{Big: saved.Big}
	r.DB, r.Name, r.Estimated, r.Shard = saved.DB, name, saved.Estimated, &keyspace.Shard{Name: saved.Source}
	var typeName, encoding string
	r.Known = learn(&typeName, saved.Type, keyspace.FieldType) | learn(&encoding, saved.Encoding, keyspace.FieldEncoding) |
		learn(&r.Bytes, saved.Bytes, keyspace.FieldBytes) | learn(&r.Length, saved.Length, keyspace.FieldLength) |
		learn(&r.Idle, saved.Idle, keyspace.FieldIdle) | learn(&r.Frequency, saved.Frequency, keyspace.FieldFrequency)
	r.Encoding = keyspace.EncodingOf(encoding)
	if saved.Type != nil {
		if r.Type = keyspace.TypeOf(typeName); r.Type == keyspace.TypeModule {
			r.Module = typeName
		}
	}
	if saved.ExpiresAt == nil {
		return nil
	}
	var expiry *time.Time
	if err := json.Unmarshal(saved.ExpiresAt, &expiry); err != nil {
		return err
	}
	r.Known |= keyspace.FieldExpiry
	if r.Expires = expiry != nil; r.Expires {
		r.ExpiresAt = expiry.UnixMilli()
	}
	return nil
}

// learn stores a saved value that is not null, and returns its field.
func learn[T string | int64 | uint8](into, saved *T, field keyspace.Fields) keyspace.Fields {
	if saved == nil {
		return 0
	}
	*into = *saved
	return field
}

// keyEncoder holds the scratch space for encoding rows.
type keyEncoder struct {
	spelled []byte
	// source is the spelled name of shard, which many rows in a row share.
	shard  *keyspace.Shard
	source []byte
	// streamed calls the mark "over_limits" instead of "big". `delete --from` takes
	// every row of `keys` but only the big ones of `bigkeys`, and tells them apart by this.
	streamed bool
}

func (e *keyEncoder) spell(name []byte) []byte {
	if keyspace.IsPlain(name) {
		return name
	}
	e.spelled = keyspace.AppendQuoted(e.spelled[:0], name)
	return e.spelled
}

func (e *keyEncoder) spellSource(shard *keyspace.Shard) []byte {
	if shard != e.shard {
		e.shard, e.source = shard, keyspace.AppendSpelled(e.source[:0], []byte(shard.Name))
	}
	return e.source
}

// spellText makes a module's name as safe to print as a key name.
func (e *keyEncoder) spellText(text string) []byte {
	e.spelled = keyspace.AppendSpelled(e.spelled[:0], []byte(text))
	return e.spelled
}

func (e *keyEncoder) appendJSON(dst []byte, k *keyspace.Key, big bool) []byte {
	dst = strconv.AppendInt(append(dst, `{"db":`...), int64(k.DB), 10)
	dst = appendJSONText(append(dst, `,"key":`...), e.spell(k.Name))
	if dst = append(dst, `,"type":`...); k.Known.Has(keyspace.FieldType) {
		dst = appendJSONText(dst, e.spellText(k.TypeName()))
	} else {
		dst = append(dst, "null"...)
	}
	if dst = append(dst, `,"encoding":`...); k.Known.Has(keyspace.FieldEncoding) {
		dst = append(append(append(dst, '"'), k.Encoding.String()...), '"')
	} else {
		dst = append(dst, "null"...)
	}
	dst = appendKnown(append(dst, `,"bytes":`...), k.Bytes, k.Known.Has(keyspace.FieldBytes), "null")
	dst = appendKnown(append(dst, `,"length":`...), k.Length, k.Known.Has(keyspace.FieldLength), "null")
	switch {
	case !k.Known.Has(keyspace.FieldExpiry):
	case k.Expires:
		dst = append(keyspace.AppendInstant(append(dst, `,"expires_at":"`...), k.ExpiresAt), '"')
	default:
		dst = append(dst, `,"expires_at":null`...)
	}
	if k.Estimated {
		dst = append(dst, `,"estimated":true`...)
	}
	mark := `,"big":`
	if e.streamed {
		mark = `,"over_limits":`
	}
	dst = strconv.AppendBool(append(dst, mark...), big)
	if k.Known.Has(keyspace.FieldIdle) {
		dst = strconv.AppendInt(append(dst, `,"idle_seconds":`...), k.Idle, 10)
	}
	if k.Known.Has(keyspace.FieldFrequency) {
		dst = strconv.AppendInt(append(dst, `,"frequency":`...), int64(k.Frequency), 10)
	}
	if k.Shard != nil {
		dst = appendJSONText(append(dst, `,"source":`...), e.spellSource(k.Shard))
	}
	return append(dst, '}')
}

// appendJSONText quotes spelled text, in which only " and \ need escaping.
func appendJSONText(dst, text []byte) []byte {
	dst = append(dst, '"')
	if bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\\') < 0 {
		return append(append(dst, text...), '"')
	}
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

const keyCSVHeader = "db,key,type,encoding,bytes,length,expires_at,estimated,big,idle_seconds,frequency,source"

// appendCSV leaves what is unknown empty, except for the expiry, where empty
// means that there is none.
func (e *keyEncoder) appendCSV(dst []byte, k *keyspace.Key, big bool) []byte {
	dst = append(strconv.AppendInt(dst, int64(k.DB), 10), ',')
	dst = append(appendCSVText(dst, e.spell(k.Name)), ',')
	if k.Known.Has(keyspace.FieldType) {
		dst = appendCSVText(dst, e.spellText(k.TypeName()))
	}
	if dst = append(dst, ','); k.Known.Has(keyspace.FieldEncoding) {
		dst = append(dst, k.Encoding.String()...)
	}
	dst = appendKnown(append(dst, ','), k.Bytes, k.Known.Has(keyspace.FieldBytes), "")
	dst = appendKnown(append(dst, ','), k.Length, k.Known.Has(keyspace.FieldLength), "")
	if dst = append(dst, ','); !k.Known.Has(keyspace.FieldExpiry) {
		dst = append(dst, "unknown"...)
	} else if k.Expires {
		dst = keyspace.AppendInstant(dst, k.ExpiresAt)
	}
	dst = strconv.AppendBool(append(dst, ','), k.Estimated)
	dst = strconv.AppendBool(append(dst, ','), big)
	dst = appendKnown(append(dst, ','), k.Idle, k.Known.Has(keyspace.FieldIdle), "")
	dst = appendKnown(append(dst, ','), int64(k.Frequency), k.Known.Has(keyspace.FieldFrequency), "")
	if dst = append(dst, ','); k.Shard != nil {
		dst = appendCSVText(dst, e.spellSource(k.Shard))
	}
	return dst
}

func appendKnown(dst []byte, n int64, known bool, unknown string) []byte {
	if !known {
		return append(dst, unknown...)
	}
	return strconv.AppendInt(dst, n, 10)
}
