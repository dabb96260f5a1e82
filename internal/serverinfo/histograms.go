package serverinfo

import "strings"

// HistogramBytes is what a server from Redis 7.0 on allocates for a command's latency
// histogram, the first time that anyone runs the command. It keeps that memory.
const HistogramBytes = 24_688

const histogramField = "latency_percentiles_usec_"

// HasHistogram reports whether INFO latencystats lists a command, such as "slowlog|get".
func (i Info) HasHistogram(command string) bool { return i[histogramField+command] != "" }

// HistogramBytesSince is the memory of the histograms that an earlier INFO does not list.
func (i Info) HistogramBytesSince(earlier Info) (bytes int64) {
	for field := range i {
		if strings.HasPrefix(field, histogramField) && earlier[field] == "" {
			bytes += HistogramBytes
		}
	}
	return bytes
}
