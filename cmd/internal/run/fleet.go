package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"redisops/cmd/internal/history"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
)

// Member is one deployment of a fleet: a [Check] that is yet to be run.
type Member struct {
	Request
	Options CheckOptions
	Owner   string
	// Unusable says why it cannot be checked, as when its password is missing.
	Unusable error
	// Reword puts a message that advises flags in the terms of the fleet file.
	Reword func(message string) string
}

// FleetOptions are those of [Fleet].
type FleetOptions struct {
	Folder  *history.Folder
	Members []Member
	// Only names the members to check; all if it is empty.
	Only     []string
	Parallel int
	// Accept saves the findings as the baselines.
	Accept bool
	// Save puts a whole file in place, or leaves the old one.
	Save func(path string, format render.Format, r *render.Report) error
}

// fleetJob is a run of a fleet under way.
type fleetJob struct {
	FleetOptions
	ctx   context.Context
	turns *turns
}

// Fleet checks deployments, adds to their histories, and writes the folder's pages and metrics. Its
// report has the deployments that were checked. News says that it has something to tell someone who
// has read the last one.
func Fleet(ctx context.Context, q Request, options FleetOptions) (r *render.Report, news bool, err error) {
	f := &fleetJob{options, ctx, newTurns(options.Parallel)}
	r = q.newReport("fleet")
	earlier := f.earlierRows()
	rows := f.checkAll(q)
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	var checked, all []render.Deployment
	var neverChecked []string
	for i, m := range f.Members {
		before, wasChecked := earlier[m.Name]
		switch row := rows[i]; {
		case row != nil:
			checked, all = append(checked, *row), append(all, *row)
			news = news || isNews(row, &before)
			r.FailOn = min(r.FailOn, m.Gate.FailOn)
		case wasChecked:
			all = append(all, before)
		default:
			neverChecked = append(neverChecked, m.Name)
		}
	}
	r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds()

	index := new(*r)
	sumUpFleet(index, all)
	index.Fleet.Linked = true
	if len(neverChecked) > 0 {
		index.Notes = append(index.Notes, "Not listed, because no run has checked them yet (--only left them out): "+strings.Join(neverChecked, ", "))
	}
	sumUpFleet(r, checked)
	r.Fleet.Page = f.Folder.File(history.PageName)
	if f.Accept {
		r.Notes = append(r.Notes, acceptedNote(checked))
	}
	return r, news, f.save(index, history.PageName, "fleet.json", "fleet.md", history.MetricsName)
}

func isNews(now, before *render.Deployment) bool {
	newlyDamaged := slices.ContainsFunc(now.Damaged, func(file string) bool { return !slices.Contains(before.Damaged, file) })
	return now.Verdict != render.VerdictPass || now.Soon() && !before.Soon() || newlyDamaged
}

// earlierRows are the last run's. Without them, nothing is lost that a run of the whole fleet does not bring back.
func (f *fleetJob) earlierRows() map[string]render.Deployment {
	rows := map[string]render.Deployment{}
	if r, err := new(Request).loadReport(f.Folder.File("fleet.json")); err == nil && r.Fleet != nil {
		for _, row := range r.Fleet.Deployments {
			rows[row.Name] = row
		}
	}
	return rows
}

// save writes a report into the folder, in the formats of the names.
func (f *fleetJob) save(r *render.Report, names ...string) (err error) {
	for _, name := range names {
		format, _ := render.FormatOf(name)
		err = errors.Join(err, f.Save(f.Folder.File(name), format, r))
	}
	return err
}

// checkAll returns a row for each member, or nil if it was left out.
func (f *fleetJob) checkAll(q Request) []*render.Deployment {
	rows := make([]*render.Deployment, len(f.Members))
	progress := new(keyspace.Progress)
	defer q.Progress("Checking", "deployments", progress)()
	var running sync.WaitGroup
	for i, m := range f.Members {
		if len(f.Only) > 0 && !slices.Contains(f.Only, m.Name) {
			continue
		}
		progress.Total.Add(1)
		running.Go(func() {
			turn := f.turns.await(m.namedHosts())
			defer turn.end()
			r, err := f.check(m, turn)
			turn.leaveHosts()
			if f.ctx.Err() == nil { // half a check must not take the place of yesterday's whole one
				rows[i] = f.record(m, r, err)
			}
			progress.Done.Add(1)
		})
	}
	running.Wait()
	return rows
}

func (f *fleetJob) check(m Member, turn *turn) (*render.Report, error) {
	if err := errors.Join(m.Unusable, f.ctx.Err()); err != nil {
		return nil, err
	}
	hosts, err := m.discoverHosts(f.ctx)
	if err != nil {
		return nil, err
	}
	turn.widen(hosts)
	if _, err := os.Stat(f.Folder.Baseline(m.Name)); !errors.Is(err, os.ErrNotExist) && !f.Accept {
		m.Gate.Baseline = f.Folder.Baseline(m.Name)
	}

	// A read from a dead network disk or a pipe ignores the time limit, and is left behind.
	grace := m.Servers.Timeout + m.TimeLimit/10
	var r *render.Report
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		r, err = Check(f.ctx, m.Request, m.Options)
	}()
	select {
	case <-ended:
		return r, err
	case <-f.ctx.Done():
		return nil, f.ctx.Err()
	case <-time.After(m.TimeLimit + grace):
		return nil, fmt.Errorf("it still hung %v after its time_limit of %v: check that its files can be read", grace, m.TimeLimit)
	}
}

// record writes a member's files, and returns its row. Failure is the check's error, if it gave no report.
func (f *fleetJob) record(m Member, r *render.Report, failure error) *render.Deployment {
	if failure != nil {
		r = Failure("check", m.Request, failure)
	}
	m.rewordAdvice(r)
	var latest string
	err := f.Folder.Prepare(m.Name)
	if err == nil && f.Accept && r.Complete {
		if err = f.Save(f.Folder.Baseline(m.Name), render.JSON, r); err == nil {
			acceptFindings(r)
		}
	}
	if err == nil && !r.Failed {
		if latest, err = f.Folder.NextRun(m.Name, r.DataTime()); err == nil {
			err = f.Save(latest, render.JSON, r)
		}
	}

	past := newPast(r)
	damaged, readErr := f.Folder.Runs(m.Name, latest, past.add)
	shards := m.shardsOf(r)
	r.History = past.section(shards, m.Policy.Workload)
	r.Notes = append(r.Notes, damaged...)
	if err = cmp.Or(err, readErr); err == nil {
		err = f.save(r, filepath.Join(m.Name, history.PageName), filepath.Join(m.Name, "latest.json"))
	}

	row := m.rowOf(r, shards)
	row.Damaged = damaged
	switch timedOut := !r.Complete && r.Seconds >= m.TimeLimit.Seconds(); {
	case err != nil:
		row.Verdict, row.Problem = render.VerdictError, strings.TrimPrefix(row.Problem+"; its files were not saved: "+err.Error(), "; ")
	case timedOut:
		row.Verdict = render.VerdictError
	}
	return row
}

// acceptFindings makes a report what it would be against itself as the baseline.
func acceptFindings(r *render.Report) {
	for i := range r.Result.Findings {
		r.Result.Findings[i].Baselined = true
	}
	r.Result.Ranked, r.Check.FirstSteps, r.Verdict = nil, []render.Step{}, render.VerdictPass
	r.Notes = append(r.Notes, "These findings were accepted as the baseline.")
}

func acceptedNote(rows []render.Deployment) string {
	var accepted int64
	for _, row := range rows {
		if row.Problem == "" {
			accepted++
		}
	}
	note := "The findings of " + wording.Plural(accepted, "deployment") + " are now the baselines."
	if accepted < int64(len(rows)) {
		note += " The others were not checked in full, and keep their old baselines."
	}
	return note
}

// CheckSelection returns the error that a run would meet in --match, --pattern or --declare.
func (q Request) CheckSelection() error {
	return (&job{Request: q, report: new(render.Report)}).selectKeys()
}
