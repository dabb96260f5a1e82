package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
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

// History is the section that `fleet` adds to a deployment's report.
type History struct {
	Forecast
	// Patterns are the largest of the latest run.
	Patterns []string `json:"patterns"`
	// Points are in order of time.
	Points []HistoryPoint `json:"points"`
	// Limit sums the shards' maxmemory now; 0 if there is none, or it is not known.
	Limit int64 `json:"maxmemory,omitempty"`
	// InFleet says that the page lies in the fleet's folder.
	InFleet bool `json:"-"`
}

// HistoryPoint is the memory at one run.
type HistoryPoint struct {
	Time time.Time `json:"time"`
	Used *int64    `json:"used_memory"`
	// Bytes has the memory of each of the history's patterns, and then of all other keys. It is nil if unknown.
	Bytes []int64 `json:"bytes"`
}

// Forecast says when a deployment's fullest shard will reach maxmemory.
type Forecast struct {
	// Days count from the time of the latest data. They are nil exactly when there is a Reason.
	Days   *float64   `json:"days_until_full"`
	Reason NoForecast `json:"days_until_full_reason,omitempty"`
	// Shard is the one concerned, if there are several, and PerDay its steady growth in bytes, if any.
	Shard  string `json:"forecast_shard,omitempty"`
	PerDay *int64 `json:"growth_bytes_per_day,omitempty"`
	// Growing lists the patterns that grow fastest, over all shards.
	Growing []PatternGrowth `json:"growing_patterns,omitempty"`
}

// PatternGrowth is the steady growth of one pattern.
type PatternGrowth struct {
	Pattern string `json:"pattern"`
	PerDay  int64  `json:"bytes_per_day"`
}

// NoForecast is why there are no days until full.
type NoForecast string

// The reasons.
const (
	MemoryUnknown NoForecast = "memory unknown"
	LimitUnknown  NoForecast = "limit unknown"
	NoLimit       NoForecast = "no limit"
	FullCache     NoForecast = "cache at limit"
	TooFewRuns    NoForecast = "too few runs"
	Refilling     NoForecast = "refilling"
	NoGrowth      NoForecast = "no growth"
)

var noForecastSentences = map[NoForecast]string{
	MemoryUnknown: "This run could not read used_memory.",
	LimitUnknown:  "maxmemory is not known. For a dump, give the server's redis.conf as conf.",
	NoLimit:       "maxmemory is 0, so there is no limit to reach.",
	FullCache:     "This cache sits at its limit by design, and evicts keys to make room.",
	TooFewRuns:    "It needs runs on three different days, at least two days from first to last.",
	Refilling:     "Memory fell sharply within the last week, and there are too few runs from before that.",
	NoGrowth:      "Memory shows no steady growth.",
}

// SoonDays is how near the day must be for a forecast to be urgent.
const SoonDays = 14

// Soon reports whether memory will be full within [SoonDays].
func (f *Forecast) Soon() bool { return f.Days != nil && *f.Days < SoonDays }

// daysCell rounds down, so that it never promises too much.
func (f *Forecast) daysCell() cell {
	if f.Days == nil {
		return cell{text: string(f.Reason), tone: toneFaint}
	}
	c := cell{kind: kindNumber, text: wording.Plural(int64(*f.Days), "day"), raw: strconv.FormatFloat(*f.Days, 'f', -1, 64), number: *f.Days}
	if *f.Days == 0 {
		c.text = "now"
	} else if *f.Days < 1 {
		c.text = "under a day"
	}
	if f.Soon() {
		c.tone = toneBad
	}
	return c
}

func (f *Forecast) sentence() paragraph {
	p := paragraph{"No forecast (" + string(f.Reason) + "). " + noForecastSentences[f.Reason], tonePlain}
	if days := f.daysCell(); f.Days != nil && *f.Days == 0 {
		p = paragraph{"Memory is at maxmemory now.", days.tone}
	} else if f.Days != nil {
		p = paragraph{"Memory will reach maxmemory in " + days.text + ".", cmp.Or(days.tone, toneStrong)}
	}
	if f.PerDay != nil {
		p.text += " It grows by " + keyspace.FormatSize(*f.PerDay) + " a day."
	}
	if f.Shard != "" && (f.Days != nil || f.PerDay != nil) {
		p.text += " These figures are for the shard " + f.Shard + "."
	}
	return p
}

func (f *Forecast) growingBlocks() []block {
	if len(f.Growing) == 0 {
		return nil
	}
	t := table{columns: []string{"a day", "pattern"}}
	for _, row := range f.Growing {
		t.rows = append(t.rows, []cell{signed(sizeCell(row.PerDay)), codeCell(row.Pattern)})
	}
	return []block{heading("Patterns that grow fastest"), t}
}

func (f *Forecast) redact(names *pattern.Redactor) {
	for i, row := range f.Growing {
		f.Growing[i].Pattern = names.Pattern(row.Pattern)
	}
}

func (h *History) blocks(*Report) []block {
	return append([]block{heading("Memory over time"), h.sentence()}, h.growingBlocks()...)
}

func (h *History) redact(names *pattern.Redactor) {
	h.Forecast.redact(names)
	for i, text := range h.Patterns {
		h.Patterns[i] = names.Pattern(text)
	}
}

// heights scales figures from 0 to 1. The scale spans at least a tenth of the
// largest, so that the noise of a flat series does not look like a trend.
func heights(figures []int64) []float64 {
	if len(figures) == 0 {
		return nil
	}
	low, high := float64(slices.Min(figures)), float64(slices.Max(figures))
	span := math.Max(1, math.Max(high-low, high/10))
	scaled := make([]float64, len(figures))
	for i, figure := range figures {
		scaled[i] = 0.5 + (float64(figure)-(low+high)/2)/span
	}
	return scaled
}
