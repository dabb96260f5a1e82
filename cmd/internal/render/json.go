package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/textfile"
)

// Schema is the version of the JSON form. Adding a field does not change it.
const Schema = 1

// maxSavedBytes is far above any report that a verb writes by default.
const maxSavedBytes = 256 << 20

// savedPlace is where a section stands in JSON; see [Report].
type savedPlace struct {
	name   string
	inline bool
}

func placeOf(field reflect.StructField) savedPlace {
	name, inline := strings.CutSuffix(field.Tag.Get("saved"), ",inline")
	return savedPlace{name, inline}
}

// writeJSON joins the header and the sections into one object.
func writeJSON(w io.Writer, r *Report, _ Terminal) error {
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	_ = out.WriteByte('{')
	if err := writeMembers(out, &r.Header); err != nil {
		return err
	}
	for place, s := range r.sections() {
		_ = out.WriteByte(',')
		var err error
		if result, isResult := s.(*Result); isResult {
			err = writeResult(out, result.Result)
		} else if place.inline {
			err = writeMembers(out, s)
		} else {
			err = writeMembers(out, map[string]section{place.name: s})
		}
		if err != nil {
			return err
		}
	}
	_, _ = out.WriteString("\n}\n")
	return out.Flush()
}

// writeMembers writes an object without its braces.
func writeMembers(out *bufio.Writer, object any) error {
	var text bytes.Buffer
	if err := newJSONEncoder(&text).Encode(object); err != nil {
		return err
	}
	_, err := out.Write(text.Bytes()[len("{") : text.Len()-len("\n}\n")])
	return err
}

// writeResult encodes one finding at a time, since an encoder holds several copies of all that it is given.
func writeResult(out *bufio.Writer, result rule.Result) error {
	if len(result.Findings) == 0 {
		return writeMembers(out, &result)
	}
	var text bytes.Buffer
	encoder := newJSONEncoder(&text)
	encoder.SetIndent("    ", "  ")
	separator := "\n  \"findings\": [\n    "
	for i := range result.Findings {
		text.Reset()
		if err := encoder.Encode(&result.Findings[i]); err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(bytes.TrimSuffix(text.Bytes(), []byte("\n")))
		separator = ",\n    "
	}
	_, _ = out.WriteString("\n  ],")
	return writeMembers(out, struct {
		rule.Result
		Findings *struct{} `json:"findings,omitempty"` // hides those that are written
	}{Result: result})
}

// writeJSONLine writes the same object on one line.
func writeJSONLine(w io.Writer, r *Report, terminal Terminal) error {
	var indented, line bytes.Buffer
	if err := writeJSON(&indented, r, terminal); err != nil {
		return err
	}
	if err := json.Compact(&line, indented.Bytes()); err != nil {
		return err
	}
	_, err := w.Write(append(line.Bytes(), '\n'))
	return err
}

func newJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder
}

// Load reads a report that was saved with --format json, for its results.
func Load(saved io.Reader) (*Report, error) {
	r, err := LoadAny(saved)
	if err == nil && r.Failed {
		return nil, errors.New("it is from a run that failed, and holds no results: use the report of a run that worked")
	}
	return r, err
}

// LoadAny is [Load] that also reads the notice of a failure.
func LoadAny(saved io.Reader) (*Report, error) {
	data, err := readSaved(saved)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, fmt.Errorf("not a whole JSON report (%w): save one with --format json", err)
	}
	// The version is read alone first: a later schema may not fit the sections.
	switch schema, _ := strconv.Atoi(string(members["schema"])); {
	case schema <= 0:
		return nil, errors.New(`not a redisops report, since it has no "schema": save one with --format json`)
	case schema > Schema:
		return nil, fmt.Errorf("a report of schema %d, but this redisops reads up to %d: upgrade redisops", schema, Schema)
	}
	r := new(Report)
	if err := r.decode(members); err != nil {
		return nil, fmt.Errorf("a damaged report (%w): save it again with --format json", err)
	}
	return r, nil
}

func (r *Report) decode(members map[string]json.RawMessage) error {
	if err := json.Unmarshal(objectFor(reflect.TypeFor[Header](), members), &r.Header); err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		place := placeOf(field)
		member, present := members[place.name]
		if !present || place.name == "" || members[field.Tag.Get("unless")] != nil {
			continue
		}
		if place.inline {
			member = objectFor(field.Type.Elem(), members)
		}
		if err := json.Unmarshal(member, value.Addr().Interface()); err != nil {
			return err
		}
	}
	return r.checkParts()
}

// objectFor joins the members that a struct has fields for. Given the whole report,
// each section would have to read past all the others.
func objectFor(part reflect.Type, members map[string]json.RawMessage) []byte {
	var own [][]byte
	for _, field := range reflect.VisibleFields(part) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); members[name] != nil {
			own = append(own, fmt.Appendf(nil, "%q:%s", name, members[name]))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(own, []byte(",")), []byte("}"))
}

func readSaved(saved io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(saved), maxSavedBytes+1))
	if len(data) > maxSavedBytes {
		return nil, errors.New("larger than 256 MiB, the limit for a saved report: save it again with a smaller --top")
	}
	return data, err
}
