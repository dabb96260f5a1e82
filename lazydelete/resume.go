package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/wording"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/primaries"
	"redisops/lazydelete/internal/tombstones"
)

// ResumeRequest says what to do about the work that earlier runs left on a deployment.
type ResumeRequest struct {
	// Verb is the command whose work it is: delete, expire or trim.
	Verb string
	// DB, if set, and Run, unless empty, narrow that work down. Run also vouches
	// that its journal is for this deployment.
	DB  *int
	Run string
	// Abandon gives up the keys that were not touched yet, and puts back those
	// whose backup is owed.
	Abandon bool
	// Backup, unless empty, is the file for unsaved tombstones that have no journal.
	Backup string
	Limits keyspace.Limits
	Top    int
}

// resumption gathers unfinished work from journals, and from the names of tombstones.
type resumption struct {
	*Plan
	request *ResumeRequest
	// journalled are the jobs that have a journal here, and are or may be for this
	// deployment. Unproven are those of them whose address is this one, but whose server IDs are not.
	journalled map[string]*job
	unproven   map[string]bool
	// alive are the runs that some process is working on. Foreign have a journal that cannot be used,
	// or that another verb resumes.
	alive, foreign map[string]bool
	// clientsListed says that the servers tell who is connected. Without that, a run without a journal here may be alive elsewhere.
	clientsListed bool
	// orphans are the tombstones that no journal accounts for, by database and by state.
	orphans map[orphanKind]*draft
	// orphanRuns are the runs that they come from.
	orphanRuns map[string]bool
	failure    error
}

type orphanKind struct {
	db      int
	unsaved bool
}

// Resume plans the rest of every unfinished deletion on a deployment, and the
// removal of tombstones whose journal is gone. It changes nothing, and leaves
// alone what another process is still working on.
func Resume(ctx context.Context, deployment *conn.Deployment, request ResumeRequest, options *Options) (_ *Plan, err error) {
	if request.Run != "" && !journal.IsRunID(request.Run) {
		return nil, fmt.Errorf("--run %q is not a run's ID, which is %d digits and lower-case letters", request.Run, keyspace.RunIDLength)
	}
	if request.DB, err = deployment.Address.Database(request.DB); err != nil {
		return nil, err
	}
	if err := checkBackupPath(request.Backup, options.JournalDir); err != nil {
		return nil, err
	}
	servers, err := primaries.Ask(ctx, deployment)
	if err != nil {
		return nil, err
	}
	s := &resumption{
		Plan: &Plan{deployment: deployment, options: options, servers: servers}, request: &request,
		journalled: map[string]*job{}, unproven: map[string]bool{}, alive: map[string]bool{}, foreign: map[string]bool{},
		orphans: map[orphanKind]*draft{}, orphanRuns: map[string]bool{},
	}
	defer s.closeAfter(&err)
	err = s.gather(ctx)
	resumes, failure := s.arrange()
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if err := s.describe(ctx, request.Top); err != nil {
		return nil, err
	}
	s.Description.Resumes = resumes
	return s.Plan, nil
}

func (s *resumption) gather(ctx context.Context) error {
	if err := s.readJournals(); err != nil || s.request.Verb == "expire" { // which makes no tombstones
		return err
	}
	// Runs are looked for before the scan and, for those that start during it, after.
	alive, told := primaries.LiveRuns(ctx, s.deployment)
	maps.Copy(s.alive, alive)
	s.clientsListed = told
	filter := keyspace.Filter{DB: s.request.DB, Match: keyspace.NewGlob(keyspace.TombstoneGlob), Name: keyspace.IsTombstone}
	if err := s.walk(ctx, filter, s); err != nil || s.failure != nil {
		return cmp.Or(err, s.failure)
	}
	alive, _ = primaries.LiveRuns(ctx, s.deployment)
	for run := range alive {
		if !s.alive[run] && s.orphanRuns[run] {
			return fmt.Errorf("run %s started during the search for its hidden keys: try again", run)
		}
	}
	return nil
}

func (s *resumption) readJournals() error {
	dir := s.options.JournalDir
	runs, err := journal.Runs(dir)
	if err != nil {
		return fmt.Errorf("cannot read the journals (%w): choose another --journal-dir", err)
	}
	journal.RemoveDrafts(dir)
	for _, run := range runs {
		if !s.wants(run) {
			continue
		}
		if err := s.readJournal(run); err != nil {
			// Only this journal can tell whether its tombstones still need a backup, so they are left alone.
			s.foreign[run] = true
			s.Gaps = append(s.Gaps, fmt.Sprintf("the journal %s was skipped: %v", journal.Path(dir, run), err))
		}
	}
	return nil
}

func (s *resumption) noteAlive(run string) {
	if note := fmt.Sprintf("Run %s is still running, and is left alone.", run); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

func (s *resumption) noteMaybeAlive(run string) {
	gap := fmt.Sprintf("the hidden keys of run %s are left alone. It may still be running on another machine, and CLIENT LIST is refused. "+
		"If it has ended, add --run %[1]s", run)
	if !slices.Contains(s.Gaps, gap) {
		s.Gaps = append(s.Gaps, gap)
	}
}

func (s *resumption) wants(run string) bool { return s.request.Run == "" || s.request.Run == run }

func (s *resumption) readJournal(run string) error {
	j, err := journal.Claim(s.options.JournalDir, run, func(h *journal.Header) bool {
		related := h.Server == s.servers.Name || s.request.Run != "" || h.DescendsTo(s.servers.Lineage)
		related = related && (s.request.DB == nil || *s.request.DB == h.DB)
		if related && h.Verb() != s.request.Verb {
			s.foreign[run] = true
			s.Notes = append(s.Notes, fmt.Sprintf("Run %s is unfinished too: see `redisops %s SERVER --resume`.", run, h.Verb()))
		}
		return related && !s.foreign[run]
	})
	if errors.Is(err, journal.ErrInUse) {
		s.alive[run] = true
		s.noteAlive(run)
		return nil
	}
	if j == nil {
		return err
	}
	// Without IDs on either side, the address is all there is to go by.
	unknown := len(j.Lineage) == 0 || len(s.servers.Lineage) == 0
	s.journalled[j.Run] = &job{Journal: j, origin: resumed}
	s.unproven[j.Run] = !unknown && !j.DescendsTo(s.servers.Lineage) && s.request.Run == ""
	return nil
}

// Needs implements [keyspace.Observer].
func (s *resumption) Needs() keyspace.Needs { return keyspace.Needs{Every: s.plannedFields()} }

// Observe implements [keyspace.Observer].
func (s *resumption) Observe(k *keyspace.Key) {
	tombstone, _ := keyspace.ParseTombstone(k.Name)
	run := tombstone.Run
	switch {
	case s.journalled[run] != nil:
		s.unproven[run] = false // this is the data set that the run worked on
		if !s.request.Abandon {
			return
		}
	case s.alive[run]:
		s.noteAlive(run)
		return
	case !s.clientsListed && s.request.Run == "":
		s.noteMaybeAlive(run)
		return
	}
	if !s.wants(run) || s.foreign[run] || !k.Known.Has(keyspace.FieldType) || s.failure != nil ||
		s.request.Verb == "trim" && s.journalled[run] == nil && !tombstones.PartIn(tombstone.State).IsListEnd() {
		return
	}

	kind := orphanKind{k.DB, tombstone.State.OwedBackup()}
	if s.orphans[kind] == nil {
		var backup string
		if kind.unsaved {
			backup = s.request.Backup
		}
		d, err := newDraft(s.servers, backup)
		if err != nil {
			s.failure = err
			return
		}
		d.header.DB = k.DB
		s.orphans[kind] = d
	}
	t := (&Request{Method: Auto, Limits: s.request.Limits}).targetFor(k)
	if kind.unsaved && s.request.Abandon {
		t.Action = journal.PutBack
	} else if tombstones.PartIn(tombstone.State).IsListEnd() {
		t.Action = journal.Drain // and so saved by itself
	}
	s.orphanRuns[run] = true
	s.orphans[kind].spool.Add(&t)
}

// arrange hands every job to the plan, and says in a sentence what will become of it.
func (s *resumption) arrange() (resumes []string, err error) {
	for _, j := range slices.SortedFunc(maps.Values(s.journalled), func(a, b *job) int { return a.Started.Compare(b.Started) }) {
		what := fmt.Sprintf("Run %s (started %s on %s; %s of %s to go)",
			j.Run, j.Started.Format("2006-01-02 15:04 UTC"), j.Server, humanize.Comma(j.remaining()), wording.Plural(j.Keys, "key"))
		switch {
		case s.unproven[j.Run]:
			j.close()
			s.Gaps = append(s.Gaps, fmt.Sprintf("%s is left alone: %v. If it has the same data, add --run %s", what, conn.ErrOtherServer, j.Run))
		case s.request.Abandon:
			s.abandoned = append(s.abandoned, j)
			resumes = append(resumes, what+" will be cancelled.")
		case s.request.Backup != "" && j.Backup == "":
			s.jobs = append(s.jobs, j)
			err = fmt.Errorf("run %s was started without a backup, and cannot get one now: finish it without --backup, or cancel it with "+
				"--abandon and start again", j.Run)
		default:
			what += " will be finished (backup: " + cmp.Or(j.Backup, "none") + ")."
			for _, id := range s.servers.RunIDs {
				j.Meet(id)
			}
			s.jobs = append(s.jobs, j)
			resumes = append(resumes, what)
		}
	}

	backups := 0
	for _, kind := range slices.SortedFunc(maps.Keys(s.orphans), func(a, b orphanKind) int { return cmp.Compare(a.db, b.db) }) {
		j, failure := s.orphans[kind].seal(s.servers, orphans)
		err = cmp.Or(err, failure)
		what := fmt.Sprintf("%s in database %d, left by an unfinished run,", wording.Plural(j.Keys, "hidden key"), j.DB)
		into := &s.jobs
		switch {
		case !kind.unsaved:
			what += " will be removed (no backup is needed)."
		case s.request.Abandon:
			what += " will be put back."
		case j.Backup != "":
			what += " will be saved and then removed."
			backups++
		default:
			what += " will stay, and no backup has the data. Add --backup FILE to save and remove it, or --abandon to put it back."
			into = &s.unsaved
		}
		*into = append(*into, j)
		resumes = append(resumes, what)
	}
	if backups > 1 {
		err = cmp.Or(err, errors.New("several databases have hidden keys that are in no backup: run this once for each, with its own --db and --backup"))
	}
	return resumes, err
}
