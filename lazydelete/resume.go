package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

// ResumeRequest says what to do about the work that earlier runs left on a deployment.
type ResumeRequest struct {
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
	servers *servers
	// journalled are the jobs that have a journal here, and are or may be for this
	// deployment. Unproven are those of them that only its address speaks for.
	journalled map[string]*job
	unproven   map[string]bool
	// alive are the runs that some process is working on. Unreadable have a journal that cannot be used.
	alive, unreadable map[string]bool
	// orphans are the tombstones that no journal accounts for, by database and by state.
	orphans map[orphanKind]*job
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
	if request.Run != "" && !isRunID(request.Run) {
		return nil, fmt.Errorf("--run %q is not a run's ID, which is %d digits and lower-case letters", request.Run, keyspace.RunIDLength)
	}
	if request.DB, err = namedDatabase(deployment, request.DB); err != nil {
		return nil, err
	}
	servers, err := surveyServers(ctx, deployment)
	if err != nil {
		return nil, err
	}
	s := &resumption{
		Plan: &Plan{deployment: deployment, options: options}, request: &request, servers: servers,
		journalled: map[string]*job{}, unproven: map[string]bool{}, alive: map[string]bool{}, unreadable: map[string]bool{},
		orphans: map[orphanKind]*job{}, orphanRuns: map[string]bool{},
	}
	defer s.closeAfter(&err)
	err = s.gather(ctx)
	resumes, failure := s.arrange()
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if err := s.describe(ctx, servers, request.Top); err != nil {
		return nil, err
	}
	s.Description.Resumes = resumes
	return s.Plan, nil
}

func (s *resumption) gather(ctx context.Context) error {
	if err := s.readJournals(); err != nil {
		return err
	}
	// Runs are looked for before the scan and, for those that start during it, after.
	maps.Copy(s.alive, liveRuns(ctx, s.deployment))
	filter := keyspace.Filter{DB: s.request.DB, Match: keyspace.NewGlob(keyspace.TombstoneGlob), Name: keyspace.IsTombstone}
	if err := s.walk(ctx, filter, s); err != nil || s.failure != nil {
		return cmp.Or(err, s.failure)
	}
	for run := range liveRuns(ctx, s.deployment) {
		if !s.alive[run] && s.orphanRuns[run] {
			return fmt.Errorf("run %s started while its tombstones were being looked for: try again", run)
		}
	}
	return nil
}

func (s *resumption) readJournals() error {
	entries, err := os.ReadDir(s.options.JournalDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the journals (%w): choose another --journal-dir", err)
	}
	for _, entry := range entries {
		path := filepath.Join(s.options.JournalDir, entry.Name())
		if run, isDraft := strings.CutSuffix(entry.Name(), draftSuffix); isDraft && isRunID(run) {
			// Its process died before any change, unless it is being written right now.
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
				_ = os.Remove(path)
			}
		}
		if run, ok := strings.CutSuffix(entry.Name(), journalSuffix); ok && isRunID(run) && s.wants(run) {
			if err := s.readJournal(run, path); err != nil {
				// Its tombstones may be owed things that only it knows of.
				s.unreadable[run] = true
				s.Gaps = append(s.Gaps, fmt.Sprintf("the journal %s was passed over: %v", path, err))
			}
		}
	}
	return nil
}

func (s *resumption) noteAlive(run string) {
	if note := fmt.Sprintf("Run %s is still at work, and is left alone.", run); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

func (s *resumption) wants(run string) bool { return s.request.Run == "" || s.request.Run == run }

func (s *resumption) readJournal(run, path string) error {
	j, err := claimJob(path, func(h *header) bool {
		related := h.Server == s.servers.name || s.request.Run != "" || h.descendsTo(s.servers.lineage)
		return related && (s.request.DB == nil || *s.request.DB == h.DB)
	})
	if errors.Is(err, errJournalInUse) {
		s.alive[run] = true
		s.noteAlive(run)
		return nil
	}
	if j == nil {
		return err
	}
	// Without IDs on either side, the address is all there is to go by.
	unknown := len(j.Lineage) == 0 || len(s.servers.lineage) == 0
	s.journalled[j.Run], s.unproven[j.Run] = j, !unknown && !j.descendsTo(s.servers.lineage) && s.request.Run == ""
	return nil
}

// liveRuns lists the runs that have a connection to any primary, from whichever
// machine. Where CLIENT LIST is refused it finds none.
func liveRuns(ctx context.Context, deployment *conn.Deployment) map[string]bool {
	runs := map[string]bool{}
	for _, node := range deployment.Shards() {
		connection, err := deployment.Dial(ctx, node)
		if err != nil {
			continue
		}
		clients, _ := connection.Do(ctx, "CLIENT", "LIST", "TYPE", "normal").Text()
		connection.Close()
		for field := range strings.FieldsSeq(clients) {
			if run, ok := strings.CutPrefix(field, "name="+clientNamePrefix); ok {
				runs[run] = true
			}
		}
	}
	return runs
}

// Needs implements [keyspace.Observer].
func (s *resumption) Needs() keyspace.Needs { return keyspace.Needs{Every: plannedFields} }

// Observe implements [keyspace.Observer].
func (s *resumption) Observe(k *keyspace.Key) {
	tombstone, _ := keyspace.ParseTombstone(k.Name)
	run := tombstone.Run
	if s.journalled[run] != nil {
		s.unproven[run] = false // this is the data set that the run worked on
		if !s.request.Abandon {
			return
		}
	} else if s.alive[run] {
		s.noteAlive(run)
		return
	}
	if !s.wants(run) || s.unreadable[run] || !k.Known.Has(keyspace.FieldType) || s.failure != nil {
		return
	}

	kind := orphanKind{k.DB, tombstone.State == keyspace.Unsaved}
	j := s.orphans[kind]
	if j == nil {
		var backup string
		if kind.unsaved {
			backup = s.request.Backup
		}
		if j, s.failure = newJob(s.servers, backup); s.failure != nil {
			return
		}
		j.DB, j.orphans, s.orphans[kind] = k.DB, true, j
	}
	t := (&Request{Method: Auto, Limits: s.request.Limits}).targetFor(k)
	if kind.unsaved && s.request.Abandon {
		t.action = actPutBack
	}
	s.orphanRuns[run] = true
	j.spool.add(&t)
}

// arrange hands every job to the plan, and says in a sentence what will become of it.
func (s *resumption) arrange() (resumes []string, err error) {
	for _, j := range slices.SortedFunc(maps.Values(s.journalled), func(a, b *job) int { return a.Started.Compare(b.Started) }) {
		what := fmt.Sprintf("Run %s, begun %s on %s with %d of its %d keys to go,", j.Run, j.Started.Format("2006-01-02 15:04 UTC"), j.Server, j.Keys-j.Done, j.Keys)
		switch {
		case s.unproven[j.Run]:
			j.close()
			s.Gaps = append(s.Gaps, fmt.Sprintf("%s is left alone: %v. If it has the same data, add --run %s", what, errStranger, j.Run))
		case s.request.Abandon:
			s.abandoned, resumes = append(s.abandoned, j), append(resumes, what+" will be given up.")
		case s.request.Backup != "" && j.Backup == "":
			s.jobs = append(s.jobs, j)
			err = fmt.Errorf("run %s was begun without a backup, and cannot be given one: finish it without --backup, or give it up with --abandon and delete its keys anew", j.Run)
		default:
			what += " will be finished (backup: " + cmp.Or(j.Backup, "none") + ")."
			for _, id := range s.servers.runIDs {
				j.meet(id)
			}
			s.jobs, resumes = append(s.jobs, j), append(resumes, what)
		}
	}

	backups := 0
	for _, kind := range slices.SortedFunc(maps.Keys(s.orphans), func(a, b orphanKind) int { return cmp.Compare(a.db, b.db) }) {
		j := s.orphans[kind]
		err = cmp.Or(err, j.seal())
		what, into := fmt.Sprintf("Tombstones in database %d that no journal will finish (%d)", j.DB, j.targets.count), &s.jobs
		switch {
		case !kind.unsaved:
			what += " are owed no backup, and will be removed."
		case s.request.Abandon:
			what += " are in no backup, and will be put back."
		case j.Backup != "":
			what += " will be saved and then removed."
			backups++
		default:
			what, into = what+" are in no backup, and stay. Add --backup FILE to save and remove them, or --abandon to put them back.", &s.unsaved
		}
		*into, resumes = append(*into, j), append(resumes, what)
	}
	if backups > 1 {
		err = cmp.Or(err, errors.New("several databases have unsaved tombstones: name one with --db, and give each a --backup of its own"))
	}
	return resumes, err
}
