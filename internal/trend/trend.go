// Package trend tells steady growth from all else that memory does: a daily cycle,
// a flush and the refill after it, a restart, a single spike, a one-time import.
// Start at [Of].
package trend

import (
	"math"
	"slices"
	"time"
)

// Point is one reading.
type Point struct {
	Time  time.Time
	Bytes int64
}

// Outcome says what readings show.
type Outcome uint8

// The outcomes.
const (
	// TooShort is fewer than three readings on different days, or less than two days from first to last.
	TooShort Outcome = iota
	// Refilling is too few readings besides those that follow a fall.
	Refilling
	// Flat is no growth that stands out from the noise. It includes shrinking.
	Flat
	Growing
)

// Trend is what a series of readings comes to.
type Trend struct {
	Outcome Outcome
	// Days counts the days that have a reading.
	Days int
	// Level is the bytes at the last reading without its noise, and PerDay the growth. They are set only for Growing.
	Level, PerDay float64
}

const (
	day = 24 * time.Hour
	// leastDays also bounds how short a new trend may be. Its span is two days, less an hour for a late start or summer time.
	leastDays, leastSpan = 3, 2 - 1.0/24
	// windowDays is how far back readings count, unless that leaves fewer than fewDays of them.
	windowDays, fewDays = 30, 5
	// A reading under fallen of the level before it begins a refill, which lasts until
	// the level is back at refilled of that, or for refillDays.
	fallen, refilled, refillDays = 0.75, 0.97, 7
)

// sample is a point in the units of the fit: days after the last reading, so never above 0.
type sample struct{ day, bytes float64 }

// Of finds the trend at the end of points, which are in order of time.
func Of(points []Point) Trend {
	daily := onePerDay(points)
	t := Trend{Days: len(daily)}
	if !longEnough(daily) {
		return t
	}
	settled := withoutRefills(daily)
	if !longEnough(settled) {
		t.Outcome = Refilling
		return t
	}
	best := bestFit(settled)
	if t.Outcome = Flat; !best.rises() {
		return t
	}
	t.Outcome, t.PerDay, t.Level = Growing, best.slope, best.level
	// The last reading may be one that the fit left out. If it is high, it is a spike until
	// another run confirms it. If it is low, the memory is free.
	if last := daily[len(daily)-1]; best.lastDay < last.day {
		t.Level = min(t.Level, last.bytes)
	}
	return t
}

func longEnough(samples []sample) bool {
	return len(samples) >= leastDays && samples[len(samples)-1].day-samples[0].day >= leastSpan
}

// onePerDay takes from each day the reading that is nearest to the last one's time of day, which removes a daily cycle.
func onePerDay(points []Point) (daily []sample) {
	offHour := func(s sample) float64 { return math.Abs(s.day - math.Round(s.day)) }
	for _, p := range slices.Backward(points) {
		s := sample{float64(p.Time.Sub(points[len(points)-1].Time)) / float64(day), float64(p.Bytes)}
		last := len(daily) - 1
		if last >= 0 && math.Round(daily[last].day) == math.Round(s.day) {
			if offHour(s) < offHour(daily[last]) {
				daily[last] = s
			}
		} else if s.day > -windowDays || len(daily) < fewDays {
			daily = append(daily, s)
		}
	}
	slices.Reverse(daily)
	return daily
}

// withoutRefills leaves out the climb after a flush or a restart, which says nothing of where memory is heading.
func withoutRefills(daily []sample) (settled []sample) {
	var former, fellOn float64
	refilling, since := false, 0
	for _, s := range daily {
		if refilling && s.bytes >= refilled*former {
			refilling = false
		} else if refilling && s.day-fellOn >= refillDays {
			refilling, since = false, len(settled) // the lower level is the usual one now
		}
		if recent := settled[max(since, len(settled)-3):]; !refilling && len(recent) > 0 {
			former, fellOn = lowMedian(recent), s.day
			refilling = s.bytes < fallen*former
		}
		if !refilling {
			settled = append(settled, s)
		}
	}
	return settled
}

func lowMedian(samples []sample) float64 {
	bytes := make([]float64, len(samples))
	for i, s := range samples {
		bytes[i] = s.bytes
	}
	slices.Sort(bytes)
	return bytes[(len(bytes)-1)/2]
}
