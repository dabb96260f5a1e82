package keyspace

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?)(ms|[smhdwy])`)
	durationUnits = map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day, "y": 365 * day,
	}
)

// ParseDuration reads a length of time over 0, such as 90s, 30d or 1d12h. A bare
// number is refused, and so is a capital M, which could mean minutes or months.
func ParseDuration(text string) (time.Duration, error) {
	var sum float64
	rest := strings.NewReplacer("S", "s", "H", "h", "D", "d", "W", "w", "Y", "y").Replace(strings.TrimSpace(text))
	for {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, fmt.Errorf("%q is not a length of time: write it like 90s, 15m, 12h, 30d, 2w or 1y", text)
		}
		number, _ := strconv.ParseFloat(part[1], 64) // out of range gives infinity
		sum += number * float64(durationUnits[part[2]])
		if rest = rest[len(part[0]):]; rest == "" {
			break
		}
	}
	if sum < float64(time.Millisecond) || sum >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is out of range: use a time from 1ms to 290y", text)
	}
	return time.Duration(sum).Round(time.Millisecond), nil
}

// FormatDuration writes what [ParseDuration] reads back exactly, such as "30d" or "90m".
func FormatDuration(d time.Duration) string {
	for _, unit := range []string{"d", "h", "m", "s"} {
		if size := durationUnits[unit]; d%size == 0 {
			return strconv.FormatInt(int64(d/size), 10) + unit
		}
	}
	return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
}
