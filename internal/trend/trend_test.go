package trend

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// Histories are in percent of a limit of 10 GB.
const percent = 1e8

type history struct {
	days, everyHours, noise float64
	level                   func(day float64) float64
}

func (h history) draw(seed uint64) (points []Point) {
	random, start := rand.New(rand.NewPCG(seed, 1)), time.Date(2031, 3, 1, 3, 15, 0, 0, time.UTC)
	for d := 0.0; d <= h.days+1e-9; d += h.everyHours / 24 {
		late := time.Duration(random.IntN(600)) * time.Second
		bytes := h.level(d) * (1 + h.noise*random.NormFloat64()) * percent
		points = append(points, Point{start.Add(time.Duration(d*float64(day)) + late), int64(bytes)})
	}
	return points
}

func daysLeft(points []Point) float64 {
	if t := Of(points); t.Outcome == Growing {
		return (100*percent - t.Level) / t.PerDay
	}
	return math.Inf(1)
}

func steady(d float64) float64 { return 30 + d }
func flat(float64) float64     { return 70 }
func cycle(d float64) float64  { return 15 * math.Sin(2*math.Pi*d) }

// between changes a level from one day to just before another.
func between(from, to, by float64, level func(float64) float64) func(float64) float64 {
	return func(d float64) float64 {
		if d >= from-1e-6 && d < to-1e-6 {
			return level(d) + by
		}
		return level(d)
	}
}

// flushed is flat but for a flush, after which it climbs back.
func flushed(on float64) func(float64) float64 {
	return func(d float64) float64 {
		if d < on {
			return 70
		}
		return 70 - 68*math.Exp(-(d-on)/1.5)
	}
}

const draws = 50

func TestGrowthIsForecastWithinAFifth(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		history
		want float64
	}{
		"three exact runs":     {history{2, 24, 0, steady}, 68},
		"a week":               {history{7, 24, 0.01, steady}, 63},
		"a noisy month":        {history{30, 24, 0.04, steady}, 40},
		"a year":               {history{365, 24, 0.005, func(d float64) float64 { return 5 + d/5 }}, 110},
		"weekly runs":          {history{56, 7 * 24, 0.01, steady}, 14},
		"hourly, with a cycle": {history{14, 1, 0.01, func(d float64) float64 { return steady(d) + cycle(d) }}, 56},
		"a spike":              {history{20, 24, 0.01, between(12, 13, 45, steady)}, 50},
		"a spike in five runs": {history{4, 24, 0.001, between(2, 3, 45, steady)}, 66},
		"a spike last":         {history{20, 24, 0.01, between(20, 21, 45, steady)}, 50},
		"a restart":            {history{20, 24, 0.01, between(15, 16, -43, steady)}, 50},
		"a flush long ago":     {history{30, 24, 0.01, between(10, 99, -38, steady)}, 78},
		"a flush just now":     {history{20, 24, 0.01, between(19, 99, -45, steady)}, 95},
		"a small clean-up":     {history{20, 24, 0.01, between(12, 99, -8, steady)}, 58},
		"an import":            {history{20, 24, 0.01, between(12, 99, 20, steady)}, 30},
		"a flush and a spike":  {history{30, 24, 0.01, between(25, 26, 50, between(10, 99, -38, steady))}, 78},
		"a new leak":           {history{30, 24, 0.01, func(d float64) float64 { return 40 + 5*max(0, d-26) }}, 8},
		"weekly imports":       {history{31, 24, 0.01, func(d float64) float64 { return 30 + 7*math.Round(d/7) }}, 40},
	} {
		var misses []float64
		for seed := range uint64(draws) {
			if got := daysLeft(c.draw(seed)); math.Abs(got-c.want) > c.want/5 {
				misses = append(misses, math.Round(got))
			}
		}
		if len(misses) > draws/50 {
			t.Errorf("%s: %d of %d histories are not near %v days: %v", name, len(misses), draws, c.want, misses)
		}
	}
}

func TestNoAlarmWithoutGrowth(t *testing.T) {
	t.Parallel()
	const alarmDays = 30
	cyclic := func(d float64) float64 { return 70 + cycle(d) }
	for name, h := range map[string]history{
		"noise":                   {30, 24, 0.03, flat},
		"three runs":              {2, 24, 0.003, flat},
		"a cycle, hourly":         {10.25, 1, 0.01, cyclic},
		"a cycle, for two days":   {2.25, 6, 0.003, cyclic},
		"a cycle, every 7 hours":  {10, 7, 0.01, cyclic},
		"a weekly cycle":          {32, 24, 0.01, func(d float64) float64 { return 65 + 2*math.Mod(d, 7) }},
		"a week's peak":           {34, 24, 0.01, func(d float64) float64 { return 65 + 2*math.Mod(d, 7) }},
		"a spike last":            {10, 24, 0.01, between(10, 11, 28, flat)},
		"a spike last of three":   {2, 24, 0.01, between(2, 3, 28, flat)},
		"an import":               {20, 24, 0.01, between(10, 99, 20, flat)},
		"an import two runs ago":  {20, 24, 0.01, between(19, 99, 20, flat)},
		"a refill":                {20, 24, 0.01, flushed(17)},
		"a refill, most of it":    {5, 24, 0.01, flushed(2)},
		"a refill that has ended": {20, 24, 0.01, flushed(8)},
		"a leak that was fixed":   {30, 24, 0.01, func(d float64) float64 { return 30 + 2*min(d, 23) }},
		"shrinking":               {20, 24, 0.01, func(d float64) float64 { return 90 - d }},
	} {
		for seed := range uint64(draws) {
			if got := daysLeft(h.draw(seed)); got < alarmDays {
				t.Errorf("%s, seed %d: full in %.0f days", name, seed, got)
				break
			}
		}
	}
}

func TestThreeRunsOverTwoDaysAreNeeded(t *testing.T) {
	t.Parallel()
	for _, points := range [][]Point{nil, history{9, 9 * 24, 0, steady}.draw(0), history{1.75, 1, 0, steady}.draw(0)} {
		if got := Of(points); got.Outcome != TooShort {
			t.Errorf("%d points give %+v", len(points), got)
		}
	}
}
