package report

import (
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

func count(n int64) string { return humanize.Comma(n) }

// plural counts a noun that takes an s.
func plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return count(n) + " " + noun + "s"
}

// percent never rounds a part to nothing or to the whole.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1:
		return ">99.9%"
	}
	return humanize.FtoaWithDigits(100*share+0.05, 1) + "%"
}

// span writes a duration in its one or two largest units.
func span(d time.Duration) string {
	if d < time.Second {
		return humanize.FtoaWithDigits(d.Seconds()*1000, 1) + "ms"
	}
	if d < time.Minute {
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	}
	return string(appendSpan(nil, d))
}

var spanUnits = [...]struct {
	length time.Duration
	letter byte
}{{365 * day, 'y'}, {day, 'd'}, {time.Hour, 'h'}, {time.Minute, 'm'}, {time.Second, 's'}}

// appendSpan is [span] to the whole second.
func appendSpan(dst []byte, d time.Duration) []byte {
	first := 0
	for first < len(spanUnits)-1 && d < spanUnits[first].length {
		first++
	}
	unit := spanUnits[first]
	dst = append(strconv.AppendInt(dst, int64(d/unit.length), 10), unit.letter)
	if rest := d % unit.length; first+1 < len(spanUnits) && rest >= spanUnits[first+1].length {
		unit = spanUnits[first+1]
		dst = append(strconv.AppendInt(dst, int64(rest/unit.length), 10), unit.letter)
	}
	return dst
}
