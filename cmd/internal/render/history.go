package render

import (
	"math"
	"slices"
	"time"

	"redisops/internal/pattern"
)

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
