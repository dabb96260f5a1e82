package render

import (
	"cmp"
	"strconv"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/wording"
)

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
