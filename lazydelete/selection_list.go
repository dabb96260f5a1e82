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
	"redisops/internal/wording"
	"redisops/lazydelete/internal/journal"
)

// readList reads all of the list before it asks the server anything, since any
// row may name the database or show that the list cannot be used.
func (s *selection) readList(ctx context.Context, named *int) error {
	listed, err := journal.NewSpool()
	if err != nil {
		return err
	}
	defer listed.Close()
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
			s.noteSource(row.Source)
			listed.Add(&journal.Target{Name: string(row.Name), Type: row.Type})
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	names, err := listed.List()
	if err != nil {
		return err
	}
	switch inRows := slices.Sorted(maps.Keys(databases)); {
	case len(inRows) > 1:
		return fmt.Errorf("the list has keys of databases %s, but a run changes only one: run it once for each, with --db", wording.Numbers(inRows))
	case names.Count == 0 && elsewhere.count > 0:
		return fmt.Errorf("no row of the list is in database %d: name the rows' database, or none", *named)
	case len(inRows) == 1:
		named = &inRows[0]
	}
	notBig.remark(&s.plan.Notes, "Left out", "that the report does not mark as big")
	elsewhere.remark(&s.plan.Notes, "Left out", "of other databases")
	if names.Count == 0 {
		named = cmp.Or(named, new(0))
	}
	if err := s.useDatabase(named); err != nil {
		return err
	}
	return s.measureList(ctx, names)
}

// noteSource keeps the first few sources of a list's rows that are none of the deployment's nodes.
func (s *selection) noteSource(source string) {
	if source == "" || source == s.lastSource || len(s.otherSources) == namedExamples || slices.Contains(s.otherSources, source) {
		return
	}
	s.lastSource = source
	plain := strings.NewReplacer("localhost:", "127.0.0.1:").Replace
	if !slices.ContainsFunc(s.plan.deployment.Nodes, func(n *conn.Node) bool { return plain(n.Addr) == plain(source) }) {
		s.otherSources = append(s.otherSources, source)
	}
}

var errUntestable = errors.New("the server does not give the TTL, size or idle time that the filters need " +
	"(grant +pttl +memory|usage +object|idletime; under an LFU policy there are no idle times)")

func (s *selection) measureList(ctx context.Context, listed journal.Targets) error {
	header, options := &s.draft.header, s.plan.options
	link := s.plan.readingLink(header.DB, header.Run, options.RetryFor)
	defer link.Close()
	options.StartPhase(listed.Count)
	for _, other := range journal.Headers(options.JournalDir) {
		if header.SharesDataWith(&other) {
			s.unfinished = append(s.unfinished, other.Run)
		}
	}
	var round []journal.Target
	for t, err := range listed.From(0) {
		if err != nil {
			return err
		}
		if s.request.Filter.KeepsName(header.DB, []byte(t.Name)) {
			round = append(round, t)
		}
		if len(round) == namesPerRound || t.Index == listed.Count-1 {
			if err := s.measure(ctx, link, round); err != nil {
				return err
			}
			round = round[:0]
			options.Progress.Done.Store(t.Index + 1)
		}
	}
	return nil
}

func (s *selection) measure(ctx context.Context, link *conn.Link, listed []journal.Target) error {
	byPrimary := map[*conn.Primary][]journal.Target{}
	var order []*conn.Primary
	for _, t := range listed {
		p := link.PrimaryFor(t.Name)
		if byPrimary[p] == nil {
			order = append(order, p)
		}
		byPrimary[p] = append(byPrimary[p], t)
	}
	for _, p := range order {
		if err := s.measureShard(ctx, link, p, byPrimary[p]); err != nil {
			return err
		}
	}
	return nil
}

// measureShard leaves out the keys of a shard that fails, as a scan does.
func (s *selection) measureShard(ctx context.Context, link *conn.Link, p *conn.Primary, listed []journal.Target) error {
	names := make([]string, len(listed))
	for i := range listed {
		names[i] = listed[i].Name
	}
	keys, failures, err := s.measureOn(ctx, link, p, names)
	if err != nil && (ctx.Err() != nil || link.Deployment().Mode != conn.ModeCluster) {
		return err
	}
	var absent []string
	for i, t := range listed {
		switch {
		case err != nil:
			s.unmeasured.add([]byte(t.Name))
			s.refusal = err
		case errors.Is(failures[i], live.ErrNoKey):
			absent = append(absent, t.Name)
		case failures[i] != nil:
			s.unmeasured.add([]byte(t.Name))
			s.refusal = fmt.Errorf("the server answered %w", failures[i])
		case !keys[i].Known.Has(keyspace.FieldType):
			s.unmeasured.add([]byte(t.Name))
		case !keys[i].Known.Has(s.request.Filter.Needs().Every):
			s.unmeasured.add([]byte(t.Name))
			s.refusal = errUntestable
		case t.Type != keyspace.TypeUnknown && t.Type != keys[i].Type:
			s.otherType.add([]byte(t.Name))
		case s.request.Filter.Keeps(&keys[i]):
			s.Observe(&keys[i])
		}
	}
	s.explainMissing(ctx, link, p, absent)
	return nil
}

func (s *selection) measureOn(ctx context.Context, link *conn.Link, p *conn.Primary, names []string) ([]keyspace.Key, []error, error) {
	if p == nil {
		return nil, nil, conn.ErrNoNode
	}
	if err := link.Ready(ctx, p); err != nil {
		return nil, nil, err
	}
	connection, pacer := p.Connection()
	keys, failures, err := live.Measure(ctx, connection, pacer, names, s.fields()|s.request.Filter.Needs().Every)
	if err != nil {
		p.Drop()
	}
	return keys, failures, err
}

// namesPerRound is how many listed names are in memory at once.
const namesPerRound = 4096
