package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Run is the part of a saved report that a history needs.
type Run struct {
	Header
	Patterns []PatternBytes `json:"patterns"`
}

// PatternBytes is the memory of one pattern; nil if unknown.
type PatternBytes struct {
	Pattern string `json:"pattern"`
	Bytes   *int64 `json:"bytes"`
}

// LoadRun is several times as fast as [Load], since it builds no section.
func LoadRun(saved io.Reader) (*Run, error) {
	data, err := readSaved(saved)
	if err != nil {
		return nil, err
	}
	run := new(Run)
	switch err := json.Unmarshal(data, run); {
	case run.Schema > Schema:
		return nil, fmt.Errorf("it has schema %d, but this redisops reads up to %d", run.Schema, Schema)
	case err != nil:
		return nil, fmt.Errorf("it is damaged (%w)", err)
	case run.Verb != "check" && run.Verb != "memory" || slices.Contains(run.Sources, nil):
		return nil, errors.New("it is not a report of check or memory")
	}
	return run, nil
}
