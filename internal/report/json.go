package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"redisops/internal/textfile"
)

// maxSavedBytes is far above any report that a verb writes by default.
const maxSavedBytes = 256 << 20

func writeJSON(w io.Writer, r *Report, _ Terminal) error {
	if r.Verb == verbDiff {
		return streamJSON(w, diffForm{&r.Header, r.Growth})
	}
	outline := *r
	var lists []longList
	if r.Memory != nil {
		outline.Memory = new(*r.Memory)
		lists = append(lists, detach(&outline.Patterns, "patterns"))
	}
	if r.Growth != nil {
		outline.Growth = new(*r.Growth)
		lists = append(lists, detach(&outline.Growth.Patterns, "growth", "patterns"))
	}
	if r.Result != nil {
		outline.Result = new(*r.Result)
		lists = append(lists, detach(&outline.Findings, "findings"), detach(&outline.Suppressed, "suppressed"))
	}
	return streamJSON(w, &outline, lists...)
}

const verbDiff = "diff"

// diffForm is the JSON of `diff`, whose "patterns" and "total" are not those of a [Memory].
type diffForm struct {
	*Header
	*Growth
}

var errSavedTooLarge = errors.New("larger than 256 MiB, the limit for a saved report: save it again with a smaller --top")

func notWhole(err error) error {
	return fmt.Errorf("not a whole JSON report (%w): save one with --format json", err)
}

func damaged(err error) error {
	return fmt.Errorf("a damaged report (%w): save it again with --format json", err)
}

// Load reads a report that was saved with --format json.
func Load(saved io.Reader) (*Report, error) {
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(saved), maxSavedBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSavedBytes {
		return nil, errSavedTooLarge
	}
	// The version is read alone first: a later schema may not fit the struct.
	var version struct {
		Schema int
		Verb   string
		Failed bool
	}
	if err := json.Unmarshal(data, &version); err != nil {
		return nil, notWhole(err)
	}
	switch {
	case version.Schema == 0:
		return nil, errors.New(`not a redisops report, since it has no "schema": save one with --format json`)
	case version.Schema > Schema:
		return nil, fmt.Errorf("a report of schema %d, but this redisops reads up to %d: upgrade redisops", version.Schema, Schema)
	case version.Failed:
		return nil, errors.New("the notice of a run that failed, which holds no results: use the report of a run that worked")
	}
	r := new(Report)
	if version.Verb == verbDiff {
		r.Growth = new(Growth)
		err = json.Unmarshal(data, &diffForm{&r.Header, r.Growth})
	} else {
		err = json.Unmarshal(data, r)
	}
	if err == nil && slices.Contains(r.Sources, nil) {
		err = errors.New("a source is null")
	}
	if err != nil {
		return nil, damaged(err)
	}
	return r, nil
}
