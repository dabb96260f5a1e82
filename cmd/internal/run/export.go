package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/value"
	"redisops/internal/wording"
	"redisops/rdbparse"
)

// Export passes the selected keys of dumps and snapshots, or only the bigkeys among them, with their
// contents to sink. The report names the parts of keys that no format can carry.
func Export(ctx context.Context, q Request, onlyBig bool, sink value.Sink) (*render.Report, error) {
	if slices.ContainsFunc(q.Sources, IsServer) && !q.Servers.Snapshot {
		return nil, errors.New("export reads dumps: add --snapshot to have the server send one, which makes it or its replica fork")
	}
	return q.run(ctx, "export", func(j *job) error {
		if onlyBig {
			j.pass.Filter.Big = new(j.limits())
		}
		var omitted omissions
		extraction := &rdbparse.Extraction{Sink: sink, LeftOut: omitted.add}
		if err := j.openForValues(extraction); err != nil {
			return err
		}
		_, err := j.walk()
		omitted.addTo(&j.report.Header)
		return cmp.Or(extraction.Err, err)
	})
}

// namedOmissions is the most keys that are named for a part that was left out.
const namedOmissions = 1000

// omissions are the parts of exported keys that no format can carry.
type omissions struct {
	named []string
	more  int64
}

func (o *omissions) add(k *keyspace.Key, what string) {
	if len(o.named) == namedOmissions {
		o.more++
		return
	}
	o.named = append(o.named, fmt.Sprintf("left out of %s in database %d: %s", keyspace.Spell(k.Name), k.DB, what))
}

func (o *omissions) addTo(h *render.Header) {
	for _, gap := range o.named {
		h.AddGap(gap)
	}
	if o.more > 0 {
		h.AddGap("similar data was also left out of " + wording.Plural(o.more, "more key"))
	}
}
