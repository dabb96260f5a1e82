package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/lazydelete/internal/journal"
)

// selection turns the keys of a scan or a list into the targets of a job.
type selection struct {
	plan    *Plan
	request *Request
	draft   *draft

	// unfinished are the other runs whose tombstones may hold listed keys.
	unfinished []string
	// otherSources are where a list says that its keys were read, other than on these servers.
	otherSources []string
	lastSource   string
	queues       queues
	// expiries is nil unless keys are to get a TTL.
	expiries *expirySelection

	// These keys were left out of the plan. Those in held exist only as the tombstones of an unfinished run.
	missing, held, tombstones, unmeasured, unsuited, otherType examples
	// refusal says why the latest of the unmeasured keys could not be measured.
	refusal error
}

// recordRequest gives the draft's header what the request asks to be done.
func (s *selection) recordRequest(ctx context.Context) {
	request, header := s.request, &s.draft.header
	header.Conditions = journal.ConditionsOf(&request.Filter)
	switch {
	case request.Expire != nil:
		request.Expire.record(header)
		s.expiries = newExpirySelection(ctx, s)
	case request.Trim != nil:
		request.Trim.record(header)
	case request.Members != "":
		header.Members = keyspace.Spell([]byte(request.Members))
	}
}

func (s *selection) collect(ctx context.Context) error {
	named, err := s.plan.deployment.Address.Database(s.request.Filter.DB)
	if err != nil {
		return err
	}
	if s.request.Names != nil {
		err = s.readList(ctx, named)
	} else {
		err = s.scan(ctx, named)
	}
	if err == nil {
		link := s.plan.readingLink(s.draft.header.DB, s.draft.header.Run, 0)
		defer link.Close()
		err = s.queues.confirmSuspects(ctx, link)
	}
	s.missing.remark(&s.plan.Notes, "Did not find", "on the server")
	if slices.ContainsFunc(s.missing.names, func(name string) bool { return strings.Contains(name, "*") }) {
		s.plan.Notes = append(s.plan.Notes, "A key's name is never a glob; for that, use --match.")
	}
	s.held.remark(&s.plan.Gaps, "found", "still in memory, hidden by an unfinished deletion (--resume finishes it)")
	s.tombstones.remark(&s.plan.Notes, "Left out", "hidden by an unfinished run (--resume finishes it)")
	switch trim := s.request.Trim; {
	case trim == nil:
		s.unsuited.remark(&s.plan.Notes, "Left out", "of another type (only hashes, sets and sorted sets have members)")
	case s.unsuited.count > 0 && s.request.Outright:
		err = cmp.Or(err, fmt.Errorf("%s cannot be trimmed this way: %s", s.unsuited.names[0], trimmable))
	default:
		s.unsuited.remark(&s.plan.Notes, "Left out", "of another type ("+trimmable+")")
	}
	s.otherType.remark(&s.plan.Notes, "Left out", "whose type is not the one in the list")
	why := cmp.Or(s.refusal, errors.New("their type could not be read (grant +type and their key pattern)"))
	s.unmeasured.remark(&s.plan.Gaps, "left out", "because "+why.Error())
	return err
}

const trimmable = "--keep works on streams, sorted sets and lists; --older-than on streams and sorted sets"

func (s *selection) useDatabase(named *int) (err error) {
	if named != nil {
		s.draft.header.DB = *named
	} else {
		s.draft.header.DB, err = s.plan.servers.OnlyDatabase()
	}
	s.request.Filter.DB = &s.draft.header.DB
	return err
}

func (s *selection) scan(ctx context.Context, named *int) error {
	if err := s.useDatabase(named); err != nil {
		return err
	}
	return s.plan.walk(ctx, s.request.Filter, s)
}

// plannedFields leave out lengths where asking for them would do harm. A plan must
// change nothing, and its keys may stay.
func (p *Plan) plannedFields() keyspace.Fields {
	if p.servers.NoLengths != "" {
		return keyspace.FieldType | keyspace.FieldBytes
	}
	return keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldLength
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
	needs := keyspace.Needs{Every: s.fields() &^ keyspace.FieldLength}
	switch {
	case s.plan.servers.NoLengths != "" || s.request.Trim != nil:
	case s.request.Expire != nil:
		needs.Large, needs.Limits, needs.Top = keyspace.FieldLength, s.request.Limits, s.request.Top
	default:
		// With limits of zero every collection is counted. A short string's length would
		// cost the server a sixth of the whole deletion, and only the largest are shown.
		needs.Large, needs.Limits, needs.Top = keyspace.FieldLength, keyspace.Limits{StringBytes: s.request.Limits.StringBytes}, s.request.Top
	}
	return needs
}

// fields are what the plan wants to know of a key.
func (s *selection) fields() keyspace.Fields {
	if s.request.Expire != nil {
		return s.plan.plannedFields() | keyspace.FieldExpiry
	}
	return s.plan.plannedFields()
}

// Observe implements [keyspace.Observer].
func (s *selection) Observe(k *keyspace.Key) {
	switch {
	case keyspace.IsTombstone(k.Name):
		// It may be another run's, or the only copy of a key whose backup is owed.
		s.tombstones.add(k.Name)
	case !k.Known.Has(keyspace.FieldType):
		s.unmeasured.add(k.Name)
	case s.request.Members != "" && !journal.HasMembers(k.Type), s.request.Trim != nil && !s.request.Trim.takes(k.Type):
		s.unsuited.add(k.Name)
	default:
		t, wanted := s.request.targetFor(k), true
		if s.expiries != nil {
			t.Action, wanted = s.expiries.actionFor(k)
		}
		if !wanted {
			return
		}
		s.draft.spool.Add(&t)
		s.queues.observe(k)
	}
}
