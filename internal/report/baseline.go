package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"redisops/bigkey"
	"redisops/internal/rule"
	"redisops/internal/textfile"
)

// Baseline is a saved report that is only compared with. Its lists of findings
// are empty, and its patterns lack examples and types.
type Baseline struct {
	*Report
	// Known stands for the findings.
	Known []rule.Known
}

// LoadBaseline is like [Load], but never holds the whole file.
func LoadBaseline(saved io.Reader) (*Baseline, error) {
	limited := &io.LimitedReader{R: textfile.NewReader(saved), N: maxSavedBytes + 1}
	b := baselineReader{decoder: json.NewDecoder(limited), outline: map[string]json.RawMessage{}, texts: map[string]string{}}
	err := b.read()
	if limited.N == 0 {
		return nil, errSavedTooLarge
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	// A later schema, which is named first in a file, need not have these lists.
	if schema, _ := strconv.Atoi(string(b.outline["schema"])); err != nil && schema <= Schema {
		return nil, notWhole(err)
	}
	outline, err := json.Marshal(b.outline)
	if err != nil {
		return nil, notWhole(err)
	}
	r, err := Load(bytes.NewReader(outline))
	if err != nil {
		return nil, err
	}
	if b.misfit != nil {
		return nil, damaged(b.misfit)
	}
	if r.Memory != nil {
		r.Patterns = b.patterns
	}
	return &Baseline{r, b.findings}, nil
}

// baselineReader parts a saved report into its long lists and the outline that is left.
type baselineReader struct {
	decoder  *json.Decoder
	outline  map[string]json.RawMessage
	findings []rule.Known
	patterns []bigkey.PatternRow
	// texts holds one copy of each pattern and rule name.
	texts map[string]string
	// misfit is the first element of the wrong form. A later schema is the better
	// explanation, so it waits until that has been ruled out.
	misfit error
}

func (b *baselineReader) read() error {
	if first, err := b.decoder.Token(); err != nil || first != json.Delim('{') {
		return cmp.Or(err, errors.New("it is not an object"))
	}
	for b.decoder.More() {
		token, err := b.decoder.Token()
		if err != nil {
			return err
		}
		switch key, _ := token.(string); key {
		case "findings":
			err = readList(b, key, func(f rule.Known) {
				f.Rule, f.Pattern = b.shared(f.Rule), b.shared(f.Pattern)
				b.findings = append(b.findings, f)
			})
		case "suppressed":
			err = readList(b, key, func(struct{}) {})
		case "patterns":
			err = readList(b, key, func(row bigkey.PatternRow) {
				row.Pattern, row.Example, row.Types = b.shared(row.Pattern), "", nil
				b.patterns = append(b.patterns, row)
			})
		case "growth":
			err = b.decoder.Decode(new(struct{}))
		default:
			var value json.RawMessage
			err = b.decoder.Decode(&value)
			b.outline[key] = value
		}
		if err != nil {
			return err
		}
	}
	if _, err := b.decoder.Token(); err != nil {
		return err
	}
	if _, err := b.decoder.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("more follows its end"))
	}
	return nil
}

// readList hands over the elements of the next value, and leaves it empty in the outline.
func readList[Element any](b *baselineReader, key string, keep func(Element)) error {
	b.outline[key] = json.RawMessage("[]")
	first, err := b.decoder.Token()
	if err != nil || first == nil {
		return err
	}
	if first != json.Delim('[') {
		return errors.New(`"` + key + `" is not a list`)
	}
	var text json.RawMessage
	for b.decoder.More() {
		if err := b.decoder.Decode(&text); err != nil {
			return err
		}
		var element Element
		b.misfit = cmp.Or(b.misfit, json.Unmarshal(text, &element))
		keep(element)
	}
	_, err = b.decoder.Token()
	return err
}

func (b *baselineReader) shared(text string) string {
	if known, seen := b.texts[text]; seen {
		return known
	}
	b.texts[text] = text
	return text
}
