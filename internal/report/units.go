package report

import (
	"fmt"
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
	two := func(large time.Duration, largeUnit string, small time.Duration, smallUnit string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeUnit)
		}
		return fmt.Sprintf("%d%s%d%s", d/large, largeUnit, d%large/small, smallUnit)
	}
	switch {
	case d >= 365*day:
		return two(365*day, "y", day, "d")
	case d >= day:
		return two(day, "d", time.Hour, "h")
	case d >= time.Hour:
		return two(time.Hour, "h", time.Minute, "m")
	case d >= time.Minute:
		return two(time.Minute, "m", time.Second, "s")
	case d >= time.Second:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	}
	return humanize.FtoaWithDigits(d.Seconds()*1000, 1) + "ms"
}
