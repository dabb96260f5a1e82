package trend

import (
	"math"
	"slices"
)

// A line is fitted by least squares, with exceptions. Each must explain far more than chance would:
//
//	a spike  one reading is left out
//	a step   the level changes, and the slope stays
//	a bend   the slope changes, and only the later one counts
//	a week   each weekday has a level of its own
const (
	week           = 7
	mostExceptions = 3
	// mostSteps is low because steps that keep coming are growth, or a weekly cycle.
	mostSteps = 2
	// leastNoise is a share of the level. Without it, any wobble of a very smooth series would earn an exception.
	leastNoise = 0.002
)

// fit is a line through stretches of readings, each of which has a level of its own.
type fit struct {
	// slope is in bytes a day, and level is where the last stretch is on day 0.
	slope, level float64
	// lastDay is that of the last reading that was used.
	lastDay float64
	// residue sums the squared errors, and spread the squared distances of days from the middle of their stretch.
	residue, spread float64
	exceptions      int
	// freedom is the number of readings beyond those that any such line would fit exactly.
	freedom int
}

// rises reports whether the slope stands out from the noise. The bar is about that of
// Student's t at one chance in a thousand for a month of readings, and at one in twenty for three.
func (f fit) rises() bool {
	freedom := float64(f.freedom)
	return f.slope > (3.5+3/freedom)*math.Sqrt(f.residue/freedom/f.spread)
}

func fitLine(stretches [][]sample, exceptions int) fit {
	f := fit{exceptions: exceptions, freedom: -1}
	var together, squares float64
	var middle sample
	for _, stretch := range stretches {
		middle = sample{}
		for _, s := range stretch {
			middle.day += s.day / float64(len(stretch))
			middle.bytes += s.bytes / float64(len(stretch))
		}
		for _, s := range stretch {
			days, bytes := s.day-middle.day, s.bytes-middle.bytes
			f.spread += days * days
			together += days * bytes
			squares += bytes * bytes
			f.lastDay = s.day
		}
		f.freedom += len(stretch) - 1
	}
	f.slope = together / f.spread
	f.level = middle.bytes - f.slope*middle.day
	f.residue = max(0, squares-f.slope*together)
	return f
}

// judge weighs the exceptions of a fit against what they explain.
type judge struct {
	readings int
	// plain is the residue of a line without exceptions, and floor that of the least noise.
	plain, floor float64
}

// merit is about twice the logarithm of the odds that the exceptions are real. It is 0 without any.
func (j judge) merit(f fit) float64 {
	const chance = 0.1
	places := 2 * float64(j.readings) // where an exception could be
	return float64(f.freedom)*math.Log((j.plain+j.floor)/(f.residue+j.floor)) - float64(f.exceptions)*2*math.Log(places/chance)
}

func newJudge(samples []sample) judge {
	noise := max(1, leastNoise*lowMedian(samples))
	return judge{len(samples), fitLine([][]sample{samples}, 0).residue, float64(len(samples)) * noise * noise}
}

// bestFit tries a weekly cycle, and a bend at each reading.
func bestFit(samples []sample) fit {
	j, best := newJudge(samples), fitStraight(samples)
	if weekly := fitWeekdays(samples); weekly.freedom >= week-1 && j.merit(weekly) > j.merit(best) {
		best = weekly
	}
	for knee := leastDays - 1; longEnough(samples[min(knee, len(samples)):]); knee++ {
		before, bent := fitStraight(samples[:knee+1]), fitStraight(samples[knee:])
		bent.residue += before.residue
		bent.exceptions += before.exceptions + 1
		bent.freedom += before.freedom - 1 // the knee is in both
		if j.merit(bent) > j.merit(best) {
			best = bent
		}
	}
	return best
}

func fitWeekdays(samples []sample) fit {
	weekdays := make([][]sample, week)
	for _, s := range samples {
		back := int(math.Round(samples[len(samples)-1].day - s.day))
		i := week - 1 - back%week // the last reading's comes last
		weekdays[i] = append(weekdays[i], s)
	}
	return fitLine(slices.DeleteFunc(weekdays, func(readings []sample) bool { return readings == nil }), 1)
}

// fitStraight adds the spike or step that explains most, a few times over, and keeps the best of those fits.
func fitStraight(samples []sample) fit {
	j, stretches := newJudge(samples), [][]sample{samples}
	best := fitLine(stretches, 0)
	for exceptions := 1; exceptions <= min(mostExceptions, len(samples)-leastDays); exceptions++ {
		next, from := fit{residue: math.Inf(1)}, stretches
		try := func(i int, instead ...[]sample) {
			changed := slices.Concat(from[:i], instead, from[i+1:])
			if f := fitLine(changed, exceptions); f.residue < next.residue {
				next, stretches = f, changed
			}
		}
		for i, stretch := range from {
			for at := range stretch {
				if len(stretch) > 2 {
					try(i, slices.Concat(stretch[:at], stretch[at+1:]))
				}
				if len(from) <= mostSteps && at >= 2 && len(stretch)-at >= 2 {
					try(i, stretch[:at], stretch[at:])
				}
			}
		}
		if j.merit(next) > j.merit(best) {
			best = next
		}
	}
	return best
}
