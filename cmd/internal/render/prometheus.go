package render

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/wording"
)

// Bounds on the series of one run.
const (
	patternSeries = 100
	shardSeries   = 256
	longestLabel  = 200 // bytes
)

// A metricSection has figures to watch over time. No label may hold a key name.
type metricSection interface {
	metrics(m *metrics, r *Report)
}

// metrics writes gauges in the text format, for node_exporter's textfile
// collector. What is unknown has no sample. Every sample carries the target and
// the verb, because the collector refuses a series that two files share.
type metrics struct {
	// gauges are in the order of their first mention. Each keeps its samples together, as the format demands.
	gauges  []*gauge
	current *gauge
	// common holds the labels of every sample.
	common string
}

type gauge struct {
	name, help string
	samples    strings.Builder
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func labelPairs(labels ...string) string {
	var text strings.Builder
	for pair := range slices.Chunk(labels, 2) {
		text.WriteString("," + pair[0] + `="` + labelEscapes.Replace(wording.Printable(pair[1])) + `"`)
	}
	return text.String()
}

func (m *metrics) gauge(name, help string) *metrics {
	i := slices.IndexFunc(m.gauges, func(g *gauge) bool { return g.name == "redisops_"+name })
	if i < 0 {
		i, m.gauges = len(m.gauges), append(m.gauges, &gauge{name: "redisops_" + name, help: help})
	}
	m.current = m.gauges[i]
	return m
}

func (m *metrics) set(value float64, labels ...string) {
	fmt.Fprintf(&m.current.samples, "%s{%s%s} %s\n", m.current.name, m.common, labelPairs(labels...), strconv.FormatFloat(value, 'f', -1, 64))
}

func (m *metrics) setKnown(value *int64, labels ...string) {
	if value != nil {
		m.set(float64(*value), labels...)
	}
}

func (m *metrics) setTrue(holds bool) {
	if holds {
		m.set(1)
	} else {
		m.set(0)
	}
}

// runLabels tell this run's series from those of another.
func (h *Header) runLabels() []string {
	labels := []string{"target", shorten(h.title(), longestLabel), "verb", h.Verb}
	filters := h.Selection.Masked("...") // a glob or a pattern may be a key name
	if filters.DB != nil {
		labels = append(labels, "db", strconv.Itoa(*filters.DB))
	}
	if filters.DB, filters.Declared = nil, nil; !filters.IsZero() {
		labels = append(labels, "filters", filters.String())
	}
	if h.NamesID != "" {
		labels = append(labels, "filters_id", h.NamesID)
	}
	return labels
}

func writePrometheus(w io.Writer, r *Report, _ Terminal) error {
	m := &metrics{common: labelPairs(r.runLabels()...)[1:]}
	if r.Fleet == nil { // each of its deployments is a run
		m.run(&r.Header)
	}
	for _, s := range r.sections() {
		if s, ok := s.(metricSection); ok {
			s.metrics(m, r)
		}
	}
	var text strings.Builder
	for _, g := range m.gauges {
		if g.samples.Len() > 0 {
			fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n%[3]s", g.name, g.help, g.samples.String())
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (m *metrics) run(h *Header) {
	m.gauge("run_timestamp_seconds", "When the run began, in Unix time.").set(float64(h.Started.Unix()))
	m.gauge("run_duration_seconds", "How long the run took.").set(h.Seconds)
	m.gauge("run_complete", "1 if everything was read and checked; 0 if the run was partial or failed.").setTrue(h.Complete)
	m.gauge("run_failed", "1 if the run gave no result at all.").setTrue(h.Failed)
	m.gauge("run_sampled", "1 if totals are extrapolated from a sample.").setTrue(h.Sampled)
	if oldest := h.oldestSource(); !oldest.IsZero() {
		m.gauge("source_timestamp_seconds", "When the oldest dump was saved, or a server was read, in Unix time.").set(float64(oldest.Unix()))
	}
}

func (m *metrics) serverMemory(used int64, limit *int64) {
	m.gauge("used_memory_bytes", "The servers' used_memory.").set(float64(used))
	m.gauge("maxmemory_bytes", "The servers' maxmemory; 0 is no limit.").setKnown(limit)
}
