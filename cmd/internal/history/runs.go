package history

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"redisops/cmd/internal/render"
)

// A run's file is named after the time of its data, in UTC, so that thinning need not read
// what it removes. Further runs on the same data add -2, -3 and so on.
const timeLayout = "2006-01-02T150405Z"

// A tier keeps the last run of each of the latest periods that have one. No clock is
// asked, so neither a wrong date nor a long pause can empty a history.
type tier struct {
	periods int
	// periodOf is nil if each run is a period of its own.
	periodOf func(time.Time) int64
	last     int64
}

func newTiers() []tier {
	every := func(length time.Duration) func(time.Time) int64 {
		return func(t time.Time) int64 { return t.Truncate(length).Unix() }
	}
	const day = 24 * time.Hour
	return []tier{
		{periods: 10},
		{periods: 24, periodOf: every(time.Hour)},
		{periods: 30, periodOf: every(day)},
		{periods: 26, periodOf: every(7 * day)},
		{periods: 24, periodOf: func(t time.Time) int64 { return int64(t.Year())*12 + int64(t.Month()) }},
	}
}

func (t *tier) wants(at time.Time) bool {
	return t.periods > 0 && (t.periodOf == nil || t.periodOf(at) != t.last)
}

func (t *tier) keep(at time.Time) {
	if !t.wants(at) {
		return
	}
	t.periods--
	if t.periodOf != nil {
		t.last = t.periodOf(at)
	}
}

// runFile is a report in a history. Its time is zero if the user named it.
type runFile struct {
	path   string
	time   time.Time
	number int
}

// list returns a deployment's reports, the newest first.
func (f *Folder) list(deployment string) (files []runFile, err error) {
	entries, err := os.ReadDir(f.runsOf(deployment))
	for _, entry := range entries {
		stem, isReport := strings.CutSuffix(entry.Name(), ".json")
		if !isReport || strings.HasPrefix(stem, ".") {
			continue
		}
		file := runFile{path: filepath.Join(f.runsOf(deployment), entry.Name()), number: 1}
		if stamp, number, repeated := strings.Cut(stem, "Z-"); repeated {
			file.number, _ = strconv.Atoi(number)
			if file.number > 0 {
				stem = stamp + "Z"
			}
		}
		file.time, _ = time.Parse(timeLayout, stem)
		files = append(files, file)
	}
	slices.SortStableFunc(files, func(a, b runFile) int { return cmp.Or(b.time.Compare(a.time), cmp.Compare(b.number, a.number)) })
	return files, err
}

// NextRun returns the path for the report of a run on data of the given time.
func (f *Folder) NextRun(deployment string, at time.Time) (string, error) {
	files, err := f.list(deployment)
	name := at.UTC().Format(timeLayout)
	if i := slices.IndexFunc(files, func(file runFile) bool { return file.time.Unix() == at.Unix() }); i >= 0 {
		name += "-" + strconv.Itoa(files[i].number+1)
	}
	return filepath.Join(f.runsOf(deployment), name+".json"), err
}

// Runs thins a deployment's history, and visits what is left, the newest first. Reports that the
// user put there come last, and are never removed; nor is the one at the path latest. It returns
// a sentence on each file that it had to skip.
func (f *Folder) Runs(deployment, latest string, visit func(*render.Run)) (skipped []string, err error) {
	files, err := f.list(deployment)
	tiers := newTiers()
	for _, file := range files {
		isOurs, isWanted := !file.time.IsZero(), slices.ContainsFunc(tiers, func(t tier) bool { return t.wants(file.time) })
		if isOurs && !isWanted && file.path != latest {
			err = errors.Join(err, os.Remove(file.path))
			continue
		}
		run, damage := readRun(file.path)
		if damage != nil { // an earlier run of its period takes its place
			skipped = append(skipped, fmt.Sprintf("%s was skipped, and can be removed: %v", file.path, damage))
			continue
		}
		for i := range tiers {
			tiers[i].keep(file.time)
		}
		visit(run)
	}
	return skipped, err
}

func readRun(path string) (*render.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return render.LoadRun(file)
}
