package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"redisops/internal/conn"
	"redisops/internal/keylist"
	"redisops/internal/keyspace"
	"redisops/internal/live"
)

const (
	plannedFields = keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldLength
	// namesPerRound is how many listed names are in memory at once.
	namesPerRound = 4096
	// namedExamples is how many names a remark on keys left out gives.
	namedExamples = 5
)

// selection turns the keys of a scan or a list into the targets of a job.
type selection struct {
	plan    *Plan
	request *Request
	servers *servers
	job     *job

	// unfinished are the other runs whose tombstones may hold listed keys.
	unfinished []string

	notFound int64
	// These were left out of the plan.
	missing, held, tombstones, unmeasured, memberless examples
	// refusal is why the last of the unmeasured keys was.
	refusal error
}

// examples counts keys, and keeps the first few names.
type examples struct {
	count int64
	names []string
}

func (e *examples) add(name []byte) {
	if e.count++; len(e.names) < namedExamples {
		e.names = append(e.names, keyspace.Spell(name))
	}
}

// remark adds a sentence about the keys to a list, if there are any.
func (e *examples) remark(to *[]string, what string) {
	if e.count == 0 {
		return
	}
	names := strings.Join(e.names, ", ")
	if more := e.count - int64(len(e.names)); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	*to = append(*to, what+": "+names)
}

func (s *selection) collect(ctx context.Context) error {
	named, err := namedDatabase(s.plan.deployment, s.request.Filter.DB)
	if err != nil {
		return err
	}
	if s.request.Names != nil {
		err = s.readList(ctx, named)
	} else {
		err = s.scan(ctx, named)
	}
	s.notFound = s.missing.count
	s.missing.remark(&s.plan.Notes, "Not found")
	if slices.ContainsFunc(s.missing.names, func(name string) bool { return strings.Contains(name, "*") }) {
		s.plan.Notes = append(s.plan.Notes, "A key's name is never a glob; for that, use --match.")
	}
	s.held.remark(&s.plan.Gaps, "still in memory, renamed by an unfinished deletion that --resume finishes")
	s.tombstones.remark(&s.plan.Notes, "Left out, as tombstones are for --resume")
	s.memberless.remark(&s.plan.Notes, "Left out, as only hashes, sets and sorted sets have members")
	s.unmeasured.remark(&s.plan.Gaps, fmt.Sprintf("left out of the plan, because %v", cmp.Or(s.refusal, errors.New("their type could not be read (grant +type and their key pattern)"))))
	return err
}

func (s *selection) useDatabase(named *int) (err error) {
	if named != nil {
		s.job.DB = *named
	} else {
		s.job.DB, err = s.servers.onlyDatabase()
	}
	s.request.Filter.DB = &s.job.DB
	return err
}

func (s *selection) scan(ctx context.Context, named *int) error {
	if err := s.useDatabase(named); err != nil {
		return err
	}
	return s.plan.walk(ctx, s.request.Filter, s)
}

// walk scans the primaries, and records in the plan what it could not read.
func (p *Plan) walk(ctx context.Context, filter keyspace.Filter, observer keyspace.Observer) error {
	sources := live.Sources(ctx, p.deployment, live.ScanOptions{MaxLoad: p.options.MaxLoad})
	summary, err := keyspace.Walk(ctx, keyspace.Pass{Sources: sources, Filter: filter, Progress: p.options.Progress, AllowCopies: true}, observer)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	p.Gaps = append(p.Gaps, summary.Gaps()...)
	p.Notes = append(p.Notes, keyspace.Remarks(summary.Shards)...)
	return nil
}

// Needs implements [keyspace.Observer].
func (s *selection) Needs() keyspace.Needs {
	// With limits of zero every collection is counted. A short string's length would
	// cost the server a sixth of the whole deletion, and only the largest are shown.
	return keyspace.Needs{
		Every: keyspace.FieldType | keyspace.FieldBytes, Large: keyspace.FieldLength,
		Limits: keyspace.Limits{StringBytes: s.request.Limits.StringBytes}, Top: s.request.Top,
	}
}

// Observe implements [keyspace.Observer].
func (s *selection) Observe(k *keyspace.Key) {
	switch {
	case keyspace.IsTombstone(k.Name):
		// It may be another run's, or the only copy of a key whose backup is owed.
		s.tombstones.add(k.Name)
	case !k.Known.Has(keyspace.FieldType):
		s.unmeasured.add(k.Name)
	case s.request.Members != "" && !hasMembers(k.Type):
		s.memberless.add(k.Name)
	default:
		t := s.request.targetFor(k)
		s.job.spool.add(&t)
	}
}

// readList reads all of the list before it asks the server anything, since any
// row may name the database or show that the list cannot be used.
func (s *selection) readList(ctx context.Context, named *int) error {
	listed, err := newSpool()
	if err != nil {
		return err
	}
	defer listed.close()
	databases := map[int]bool{}
	var notBig, elsewhere examples
	err = s.request.Names(func(row keylist.Row) error {
		switch {
		case row.NotBig:
			notBig.add(row.Name)
		case row.HasDB && named != nil && row.DB != *named:
			elsewhere.add(row.Name)
		default:
			if row.HasDB {
				databases[row.DB] = true
			}
			listed.add(&target{name: string(row.Name)})
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	switch inRows := slices.Sorted(maps.Keys(databases)); {
	case len(inRows) > 1:
		return fmt.Errorf("the list has keys of databases %s, and delete acts on one: run it once for each, with --db", listOf(inRows))
	case listed.count == 0 && elsewhere.count > 0:
		return fmt.Errorf("no row of the list is in database %d: name the rows' database, or none", *named)
	case len(inRows) == 1:
		named = &inRows[0]
	}
	notBig.remark(&s.plan.Notes, "Left out, as the report does not mark them as big")
	elsewhere.remark(&s.plan.Notes, "Left out, as they are in other databases")
	if listed.count == 0 {
		named = cmp.Or(named, new(0))
	}
	if err := s.useDatabase(named); err != nil {
		return err
	}
	names, err := listed.list()
	if err != nil {
		return err
	}
	return s.measureList(ctx, names)
}

func (s *selection) measureList(ctx context.Context, names targetList) error {
	options := *s.plan.options
	options.IgnoreLag = true // reading puts no load on replicas
	link := newLink(s.plan.deployment, s.job.DB, s.job.Run, &options)
	defer link.close()
	options.startPhase(names.count)
	s.unfinished = unfinishedRuns(options.JournalDir, s.job.sharesDataWith)
	var round []string
	for t, err := range names.from(0) {
		if err != nil {
			return err
		}
		if s.request.Filter.KeepsName(s.job.DB, []byte(t.name)) {
			round = append(round, t.name)
		}
		if len(round) == namesPerRound || t.index == names.count-1 {
			if err := s.measure(ctx, link, round); err != nil {
				return err
			}
			round = round[:0]
			options.Progress.Done.Store(t.index + 1)
		}
	}
	return nil
}

// measure leaves out the keys of a shard that fails, as a scan does.
func (s *selection) measure(ctx context.Context, link *link, names []string) error {
	byPeer := map[*peer][]string{}
	var peers []*peer
	for _, name := range names {
		p := link.peerFor(name)
		if byPeer[p] == nil {
			peers = append(peers, p)
		}
		byPeer[p] = append(byPeer[p], name)
	}
	for _, p := range peers {
		keys, failures, err := s.measureOn(ctx, link, p, byPeer[p])
		if err != nil && (ctx.Err() != nil || link.deployment.Mode != conn.ModeCluster) {
			return err
		}
		var missing []string
		for i, name := range byPeer[p] {
			switch {
			case err != nil:
				s.unmeasured.add([]byte(name))
				s.refusal = err
			case errors.Is(failures[i], live.ErrNoKey):
				missing = append(missing, name)
			case failures[i] != nil:
				s.unmeasured.add([]byte(name))
				s.refusal = fmt.Errorf("the server answered %w", failures[i])
			case s.request.Filter.Keeps(&keys[i]) || !keys[i].Known.Has(keyspace.FieldType):
				s.Observe(&keys[i])
			}
		}
		s.explainMissing(ctx, link, p, missing)
	}
	return nil
}

func (s *selection) measureOn(ctx context.Context, link *link, p *peer, names []string) ([]keyspace.Key, []error, error) {
	if p == nil {
		return nil, nil, errNoNode
	}
	if err := link.ready(ctx, p); err != nil {
		return nil, nil, err
	}
	keys, failures, err := live.Measure(ctx, p.conn, p.pacer, names, plannedFields|s.request.Filter.Needs().Every)
	if err != nil {
		p.drop()
	}
	return keys, failures, err
}
