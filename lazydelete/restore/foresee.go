package restore

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/value"
	"redisops/lazydelete"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

const firstLookKeys, mostLookKeys = 32, 2000

// foreseer works out what would become of the keys of one database.
type foreseer struct {
	plan  *Plan
	link  *conn.Link
	db    int
	needs *needs
	size  *conn.BatchSize
	// weigher and fingerprint are reused from key to key.
	weigher     *weigher
	fingerprint *fingerprint

	pending []foreseen
	// room is what is left of the link's budget after their names.
	room int64
}

// foreseen is what the file has for a key, less its value.
type foreseen struct {
	value.SavedKey
	name          string
	place         int
	hasExpired    bool
	expiredFields int64
	// bytes is the key's memory, and commandBytes the most that one of its commands takes on its way in.
	bytes, commandBytes int64
	length              int64
	sum                 uint64
	edges               edges
}

// foresee fills in the plan's expected receipt.
func (p *Plan) foresee(ctx context.Context) error {
	start := time.Now()
	p.Expected = p.newReceipt()
	p.Expected.DryRun = true
	p.identical, p.uncompared = make([]bool, p.Summary.Keys), make([]bool, p.Summary.Keys)
	options := p.options.LinkOptions
	options.IgnoreLag = true // reading puts no load on replicas
	needed := new(needs)
	takers := map[int]keyTaker{}
	for from, into := range p.databases {
		link, err := p.connect(ctx, into, "redisops", options) // a plan is no run that others must keep clear of
		if err != nil {
			return explainStop(err)
		}
		defer link.Close()
		defer func() { p.Expected.LongestCommandMS = max(p.Expected.LongestCommandMS, link.LongestMS()) }()
		if p.holdsTTLs() {
			takers[from] = newTTLUndoer(link, into, p.Expected)
			continue
		}
		takers[from] = &foreseer{
			plan: p, link: link, db: into, needs: needed, size: conn.NewBatchSize(firstLookKeys, mostLookKeys),
			weigher: newWeigher(ctx, link), fingerprint: newFingerprint(), room: link.Budget(),
		}
	}
	if err := p.file.hand(ctx, takers, false); err != nil {
		return err
	}
	p.Expected.Nodes = needed.byNode()
	p.Expected.Seconds = time.Since(start).Round(time.Millisecond).Seconds()
	return nil
}

func (f *foreseer) add(ctx context.Context, place int, key *value.SavedKey, saved *value.Reader) error {
	now := f.link.Last().Now()
	k := foreseen{SavedKey: *key, name: string(key.Name), place: place, hasExpired: key.Expires && key.ExpiresAt <= now}
	f.weigher.begin(key)
	f.fingerprint.reset(key.Type)
	for {
		command, err := saved.NextCommand()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if at, isExpiry := command.FieldExpiry(); isExpiry && at <= now {
			k.expiredFields++
			if !f.plan.request.KeepExpired {
				f.fingerprint.dropField(command)
			}
			continue
		}
		if key.Part.IsListEnd() {
			k.edges.add(command)
		}
		f.weigher.add(command)
		f.fingerprint.addCommand(command)
		k.commandBytes = max(k.commandBytes, roomFor(command))
	}
	k.bytes, k.length, k.sum = f.weigher.end(), f.fingerprint.length, f.fingerprint.sum()
	f.pending = append(f.pending, k)
	f.room -= int64(len(k.name))
	if len(f.pending) < f.size.Next() && f.room > 0 {
		return nil
	}
	return f.flush(ctx)
}

func (f *foreseer) flush(ctx context.Context) error {
	keys := f.pending
	f.pending, f.room = f.pending[:0], f.link.Budget()
	types := make([]redis.Cmder, len(keys))
	for i := range keys {
		types[i] = redis.NewStatusCmd(ctx, "TYPE", keys[i].name)
	}
	if err := f.link.Repeat(ctx, types...); err != nil {
		return err
	}
	f.size.Observe(len(keys), f.link.Took())

	expected := f.plan.Expected
	var toReplace, toCompare []*foreseen
	for i := range keys {
		k, kind := &keys[i], types[i].(*redis.StatusCmd)
		if conn.Refused(kind.Err()) {
			return conn.Refusal(kind)
		} else if kind.Err() != nil {
			expected.Failed++
			expected.list(f.db, k.name, lazydelete.LeftRefused, "TYPE: "+kind.Err().Error())
			continue
		}
		switch fate := f.plan.request.fateOf(&k.SavedKey, k.hasExpired, kind.Val()); {
		case fate == expired, fate == restored && k.length == 0 && k.expiredFields > 0:
			expected.Expired++
		case fate == existing && kind.Val() == k.Type.String(), fate == existing && value.IsOpaque(k.Type):
			toCompare = append(toCompare, k)
		case fate == existing:
			expected.addDiffering(f.db, k.name, k.Part)
		case fate == extended:
			if err := f.expectEnd(ctx, k); err != nil {
				return err
			}
		case fate == replaced:
			toReplace = append(toReplace, k)
		default:
			f.expectWritten(k, fate, 0)
		}
	}
	if err := f.expectReplaced(ctx, toReplace); err != nil {
		return err
	}
	return f.compare(ctx, toCompare)
}

// expectWritten counts a key that will be built or added to, in the place of one that takes freed bytes.
func (f *foreseer) expectWritten(k *foreseen, fate fate, freed int64) {
	expected := f.plan.Expected
	expected.ExpiredFields += k.expiredFields
	f.needs.add(f.link.PrimaryFor(k.name), k, freed)
	if fate == merged || fate == extended {
		expected.addMerged(k.name)
		return
	}
	if k.Type == keyspace.TypeString && k.length > longStringBytes {
		f.plan.longString = tombstones.Name(k.name, f.plan.file.run, keyspace.Restoring)
	}
	expected.addRestored(fate == replaced, k.hasExpired)
	if renamed := f.plan.renamed[f.db]; len(renamed) < tombstones.ScratchKeys {
		f.plan.renamed[f.db] = append(renamed, k.name)
	}
}

// expectReplaced counts on no memory from a key whose size the server does not tell.
func (f *foreseer) expectReplaced(ctx context.Context, keys []*foreseen) error {
	sizes := make([]redis.Cmder, len(keys))
	for i, k := range keys {
		sizes[i] = redis.NewCmd(ctx, "MEMORY", "USAGE", k.name)
	}
	if err := f.link.Repeat(ctx, sizes...); err != nil {
		return err
	}
	for i, k := range keys {
		f.expectWritten(k, replaced, conn.IntOf(sizes[i]))
	}
	return nil
}

// compare tells the keys that an earlier restore has put back from those that the
// application has written anew. Only keys of the file's length are read.
func (f *foreseer) compare(ctx context.Context, keys []*foreseen) error {
	lengths := make([]redis.Cmder, len(keys))
	for i, k := range keys {
		lengths[i] = redis.NewCmd(ctx, lengthCommand(k.Type), k.name)
	}
	if err := f.link.Repeat(ctx, lengths...); err != nil {
		return err
	}
	var alike []*foreseen
	var stored []values.StoredKey
	for i, k := range keys {
		if lengths[i].Err() == nil && conn.IntOf(lengths[i]) != k.length {
			f.plan.Expected.addDiffering(f.db, k.name, k.Part)
			continue
		}
		name := []byte(k.name)
		alike = append(alike, k)
		stored = append(stored, values.StoredKey{Name: name, As: keyspace.Key{Name: name, Type: k.Type, Length: k.length, Bytes: k.bytes}})
	}
	found := &fingerprints{fingerprint: f.fingerprint}
	outcomes, err := values.Through(f.link).ReadWhole(ctx, stored, found)
	for i, outcome := range outcomes {
		switch k := alike[i]; {
		case outcome.Err != nil:
			why := outcome.Err.Error()
			f.plan.Expected.addUncompared(f.db, k.name, why)
			f.plan.uncompared[k.place] = true
			if len(f.plan.whyUncompared) < journal.MostListed {
				f.plan.whyUncompared[k.place] = why
			}
		case found.next() != k.sum:
			f.plan.Expected.addDiffering(f.db, k.name, k.Part)
		default:
			f.plan.Expected.Existing++
			f.plan.identical[k.place] = true
		}
	}
	return err
}

// lengthCommand gives 1 for a key that is restored in one piece.
func lengthCommand(t keyspace.Type) string {
	if value.IsOpaque(t) {
		return "EXISTS"
	}
	return t.LengthCommand()
}
