package keyspace

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// Row is one key in a report. It is encoded by hand, without allocating,
// because `keys` writes millions of them.
type Row struct {
	Key
	// Big says that the key is over a limit.
	Big bool
}

// MarshalJSON implements [json.Marshaler].
func (r Row) MarshalJSON() ([]byte, error) {
	return new(RowEncoder).AppendJSON(nil, &r.Key, r.Big), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Row) UnmarshalJSON(data []byte) error {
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
	name, err := ParseName(saved.Key)
	if err != nil {
		return err
	}
	*r = Row{Big: saved.Big}
	r.DB, r.Name, r.Estimated, r.Shard = saved.DB, name, saved.Estimated, &Shard{Name: saved.Source}
	var typeName, encoding string
	r.Known = learn(&typeName, saved.Type, FieldType) | learn(&encoding, saved.Encoding, FieldEncoding) |
		learn(&r.Bytes, saved.Bytes, FieldBytes) | learn(&r.Length, saved.Length, FieldLength) |
		learn(&r.Idle, saved.Idle, FieldIdle) | learn(&r.Frequency, saved.Frequency, FieldFrequency)
	r.Encoding = EncodingOf(encoding)
	if saved.Type != nil {
		if r.Type = TypeOf(typeName); r.Type == TypeModule {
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
	r.Known |= FieldExpiry
	if r.Expires = expiry != nil; r.Expires {
		r.ExpiresAt = expiry.UnixMilli()
	}
	return nil
}

// learn stores a saved value that is not null, and returns its field.
func learn[T string | int64 | uint8](into, saved *T, field Fields) Fields {
	if saved == nil {
		return 0
	}
	*into = *saved
	return field
}

// RowEncoder holds the scratch space for encoding rows.
type RowEncoder struct {
	spelled []byte
	// The name of shard, which many rows in a row share: spelled, and then as each format has it.
	shard                         *Shard
	source, jsonSource, csvSource []byte
	// Streamed calls the mark "over_limits" instead of "big". `delete --from` takes
	// every row of `keys` but only the big ones of `bigkeys`, and tells them apart by this.
	Streamed bool
}

// AppendJSONName appends a name in the key spelling, as a JSON string.
func (e *RowEncoder) AppendJSONName(dst, name []byte) []byte {
	if hasPlainEnds(name) && IsSimple(name) {
		return append(append(append(dst, '"'), name...), '"')
	}
	e.spelled = AppendSpelled(e.spelled[:0], name)
	return appendJSONText(dst, e.spelled)
}

// appendCSVName also quotes a name that a spreadsheet would save as another key's.
func (e *RowEncoder) appendCSVName(dst, name []byte) []byte {
	if hasPlainEnds(name) && !SpreadsheetChanges(name) {
		if IsSimple(name) && !beginsFormula(name) {
			return append(dst, name...)
		}
		if isPrintable(name) {
			return AppendCSVText(dst, name)
		}
	}
	e.spelled = AppendQuoted(e.spelled[:0], name)
	return AppendCSVText(dst, e.spelled)
}

// SpellSource spells a shard's name. The result holds until the next call.
func (e *RowEncoder) SpellSource(shard *Shard) []byte {
	e.setShard(shard)
	return e.source
}

func (e *RowEncoder) setShard(shard *Shard) {
	if shard != e.shard {
		e.shard, e.source = shard, AppendSpelled(e.source[:0], []byte(shard.Name))
		e.jsonSource, e.csvSource = appendJSONText(e.jsonSource[:0], e.source), AppendCSVText(e.csvSource[:0], e.source)
	}
}

// SpellText makes a module's name as safe to print as a key name.
func (e *RowEncoder) SpellText(text string) []byte {
	e.spelled = AppendSpelled(e.spelled[:0], []byte(text))
	return e.spelled
}

// AppendJSON appends a row as one object.
func (e *RowEncoder) AppendJSON(dst []byte, k *Key, big bool) []byte {
	dst = AppendInt(append(dst, `{"db":`...), int64(k.DB))
	dst = e.AppendJSONName(append(dst, `,"key":`...), k.Name)
	switch dst = append(dst, `,"type":`...); {
	case !k.Known.Has(FieldType):
		dst = append(dst, "null"...)
	case k.Type == TypeModule:
		dst = appendJSONText(dst, e.SpellText(k.TypeName()))
	default:
		dst = append(append(append(dst, '"'), k.Type.String()...), '"')
	}
	if dst = append(dst, `,"encoding":`...); k.Known.Has(FieldEncoding) {
		dst = append(append(append(dst, '"'), k.Encoding.String()...), '"')
	} else {
		dst = append(dst, "null"...)
	}
	dst = AppendKnown(append(dst, `,"bytes":`...), k.Bytes, k.Known.Has(FieldBytes), "null")
	dst = AppendKnown(append(dst, `,"length":`...), k.Length, k.Known.Has(FieldLength), "null")
	switch {
	case !k.Known.Has(FieldExpiry):
	case k.Expires:
		dst = append(AppendInstant(append(dst, `,"expires_at":"`...), k.ExpiresAt), '"')
	default:
		dst = append(dst, `,"expires_at":null`...)
	}
	if k.Estimated {
		dst = append(dst, `,"estimated":true`...)
	}
	mark := `,"big":`
	if e.Streamed {
		mark = `,"over_limits":`
	}
	dst = strconv.AppendBool(append(dst, mark...), big)
	if k.Known.Has(FieldIdle) {
		dst = strconv.AppendInt(append(dst, `,"idle_seconds":`...), k.Idle, 10)
	}
	if k.Known.Has(FieldFrequency) {
		dst = strconv.AppendInt(append(dst, `,"frequency":`...), int64(k.Frequency), 10)
	}
	if k.Shard != nil {
		e.setShard(k.Shard)
		dst = append(append(dst, `,"source":`...), e.jsonSource...)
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

// RowCSVHeader names the columns of [RowEncoder.AppendCSV].
const RowCSVHeader = "db,key,type,encoding,bytes,length,expires_at,estimated,big,idle_seconds,frequency,source"

// AppendCSV leaves what is unknown empty, except for the expiry, where empty
// means that there is none.
func (e *RowEncoder) AppendCSV(dst []byte, k *Key, big bool) []byte {
	dst = append(AppendInt(dst, int64(k.DB)), ',')
	dst = append(e.appendCSVName(dst, k.Name), ',')
	switch {
	case !k.Known.Has(FieldType):
	case k.Type == TypeModule:
		dst = AppendCSVText(dst, e.SpellText(k.TypeName()))
	default:
		dst = append(dst, k.Type.String()...)
	}
	if dst = append(dst, ','); k.Known.Has(FieldEncoding) {
		dst = append(dst, k.Encoding.String()...)
	}
	dst = AppendKnown(append(dst, ','), k.Bytes, k.Known.Has(FieldBytes), "")
	dst = AppendKnown(append(dst, ','), k.Length, k.Known.Has(FieldLength), "")
	if dst = append(dst, ','); !k.Known.Has(FieldExpiry) {
		dst = append(dst, "unknown"...)
	} else if k.Expires {
		dst = AppendInstant(dst, k.ExpiresAt)
	}
	dst = strconv.AppendBool(append(dst, ','), k.Estimated)
	dst = strconv.AppendBool(append(dst, ','), big)
	dst = AppendKnown(append(dst, ','), k.Idle, k.Known.Has(FieldIdle), "")
	dst = AppendKnown(append(dst, ','), int64(k.Frequency), k.Known.Has(FieldFrequency), "")
	if dst = append(dst, ','); k.Shard != nil {
		e.setShard(k.Shard)
		dst = append(dst, e.csvSource...)
	}
	return dst
}

// AppendKnown appends a number, or else the text that stands for an unknown one.
func AppendKnown(dst []byte, n int64, known bool, unknown string) []byte {
	if !known {
		return append(dst, unknown...)
	}
	return AppendInt(dst, n)
}

// AppendInt appends n in decimal. Most sizes and lengths are too short to be worth a call of strconv.
func AppendInt(dst []byte, n int64) []byte {
	switch u := uint64(n); {
	case u < 10:
		return append(dst, byte('0'+u))
	case u < 100:
		return append(dst, byte('0'+u/10), byte('0'+u%10))
	case u < 1000:
		return append(dst, byte('0'+u/100), byte('0'+u/10%10), byte('0'+u%10))
	}
	return strconv.AppendInt(dst, n, 10)
}

func beginsFormula(text []byte) bool {
	return len(text) > 0 && (text[0] == '=' || text[0] == '+' || text[0] == '-' || text[0] == '@')
}

// AppendCSVText appends printable text as one field. Text that a spreadsheet
// would take for a formula is first put in the quoted key spelling.
func AppendCSVText(dst, text []byte) []byte {
	if beginsFormula(text) {
		text = AppendQuoted(nil, text)
	}
	// Semicolons are quoted as well: spreadsheets in many locales split at them.
	if bytes.IndexByte(text, ',') < 0 && bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, ';') < 0 {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
