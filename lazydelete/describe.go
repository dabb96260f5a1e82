package lazydelete

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live/values"
	"redisops/internal/pattern"
	"redisops/internal/topn"
	"redisops/lazydelete/internal/journal"
	"redisops/lazydelete/internal/tombstones"
)

const (
	// sampledKeys is how many keys have the length of their members sampled.
	// Others are taken to be like them, or like usualMemberBytes.
	sampledKeys      = 100
	usualMemberBytes = 16
	// commandBytes and argumentBytes are what RESP adds to a command, with its
	// name, and to each argument.
	commandBytes, argumentBytes = 16, 7
	expiryBytes                 = 24
	tombstoneBytes              = 35
	// usualBatch is about the elements that one command of a drain removes.
	usualBatch = 1000
)

// describer sums up the targets of a plan's jobs.
type describer struct {
	*Description
	plan    *Plan
	total   sum
	groups  [keyspace.TypeCount][journal.ActionCount]sum
	largest *topn.List[largeTarget]
	// sampled and memberBytes are the keys sampled so far, and the sum of their averages.
	sampled, memberBytes int64
}

// sum is a tally of keys with what they will send to replicas.
type sum struct {
	journal.Tally
	replicated int64
	// unknown says that this depends on a length that is not known.
	unknown bool
}

// elementsMatter reports whether t's key is removed element by element, so that its length decides the work.
func elementsMatter(t *journal.Target) bool { return t.Action.Drains() || t.Action.IsInPlace() }

type largeTarget struct {
	journal.Target
	db         int
	replicated int64
}

// describe fills in the plan's description, with one pass over what remains of each job.
func (p *Plan) describe(ctx context.Context, top int) error {
	d := &describer{plan: p, Description: &Description{Server: p.servers.Name, Databases: []int{}, Groups: []PlannedGroup{}, Largest: []PlannedKey{}}}
	d.largest = topn.New(top, func(a, b *largeTarget) int {
		return cmp.Or(cmp.Compare(a.Bytes, b.Bytes), cmp.Compare(b.Index, a.Index))
	})
	if p.servers.Told {
		d.Replicas = &p.servers.Replicas
	} else {
		p.Notes = append(p.Notes, "The server refuses INFO, so its free memory, replica lag and failovers are not watched; grant +info.")
	}
	for _, j := range p.jobs {
		if err := d.addJob(ctx, j); err != nil {
			return err
		}
	}
	if p.servers.NoLengths != "" && d.total.Uncounted > 0 {
		p.Notes = append(p.Notes, "Lengths were not read: "+p.servers.NoLengths+". "+
			"So elements are not counted, and --element-limit has no effect: a collection is large only by its memory.")
	}
	d.KeyLoad, d.ReplicationBytes = loadOf(&d.total.Tally), d.total.replication()
	for kind := range d.groups {
		for action, group := range d.groups[kind] {
			if kind, action := keyspace.Type(kind), journal.Action(action); group.Keys > 0 {
				d.Groups = append(d.Groups, PlannedGroup{
					Type: kind.String(), Method: action.String(), Commands: commandsOf(kind, action),
					KeyLoad: loadOf(&group.Tally), ReplicationBytes: group.replication(),
				})
			}
		}
	}
	for _, t := range d.largest.Sorted() {
		d.Largest = append(d.Largest, t.describe())
	}
	if i := slices.IndexFunc(p.jobs, func(j *job) bool { return j.Expire != nil }); i >= 0 {
		d.Expire = describeExpiry(p.jobs[i].Expire, d.Keys)
	}
	slices.Sort(d.Databases)
	d.Databases = slices.Compact(d.Databases)
	p.Description = d.Description
	return nil
}

func (d *describer) addJob(ctx context.Context, j *job) error {
	link := d.plan.readingLink(j.DB, j.Run, 0)
	defer link.Close()
	d.Databases = append(d.Databases, j.DB)
	d.Members, d.Backup = cmp.Or(d.Members, j.Members), cmp.Or(d.Backup, j.Backup)
	for t, err := range j.Targets.From(j.Done()) {
		if err != nil {
			return err
		}
		if t.Index == j.Done() && !j.Conditions.IsZero() {
			// If the run could not test the conditions, refuse now, before anyone is asked to confirm the plan.
			if _, err := newGuard(ctx, link, j.Conditions, t.Name); errors.Is(err, conn.ErrRefusal) {
				return err
			}
		}
		if len(j.renamed) < tombstones.ScratchKeys && j.renames(&t) {
			j.renamed = append(j.renamed, t.Name)
		}
		d.plan.work += 1 + elementsOfWork(&t)
		if j.Backup != "" && t.Index >= j.Checkpoint().Saved {
			d.plan.work += elementsOfWork(&t)
		}
		replicated := d.replicationOf(ctx, link, j, &t)
		for _, s := range []*sum{&d.total, &d.groups[t.Type][t.Action]} {
			s.Count(&t)
			s.replicated += replicated
			s.unknown = s.unknown || t.Length == journal.Unknown && elementsMatter(&t)
		}
		d.UnlinkReplicationBytes += commandBytes + argumentBytes + int64(len(t.Name))
		if last := d.largest.Last(); last == nil || t.Bytes > last.Bytes {
			d.largest.Add(largeTarget{t, j.DB, replicated})
		}
	}
	return ctx.Err()
}

func (t *largeTarget) describe() PlannedKey {
	key := PlannedKey{
		DB: t.db, Key: keyspace.Spell([]byte(t.Name)), Type: t.Type.String(), Method: t.Action.String(),
		Bytes: known(t.Bytes, t.Bytes != journal.Unknown), Length: known(t.Length, t.Length != journal.Unknown), Estimated: t.Estimated,
		ReplicationBytes: known(t.replicated, t.Length != journal.Unknown || !elementsMatter(&t.Target)),
	}
	if owner := pattern.OwnerOf([]byte(t.Name), t.Type); owner.HoldsJobs() {
		key.Queue = owner.Framework
	}
	return key
}

// replicationOf estimates the bytes of the commands that delete t. It leaves out
// the acknowledgements of a stream's pending entries.
func (d *describer) replicationOf(ctx context.Context, link *conn.Link, j *job, t *journal.Target) int64 {
	command := int64(commandBytes + argumentBytes + len(t.Name))
	if t.Action.SetsTTL() {
		return command + expiryBytes
	}
	bytes := command
	if j.renames(t) {
		command += tombstoneBytes
		bytes += 2 * command
	}
	if t.Action == journal.Trim && j.Backup != "" && t.Type != keyspace.TypeStream {
		return t.Elements() * (command + tombstoneBytes) // each element is named, or moved
	}
	if t.Type == keyspace.TypeStream && t.Action != journal.Unlink && t.Action != journal.Trim {
		bytes += tombstones.PaddingGroups * (command + 50)
	}
	if !elementsMatter(t) {
		return bytes
	}
	bytes += (t.Elements()/usualBatch + 1) * (command + 2*argumentBytes)
	if journal.HasMembers(t.Type) && (t.Type != keyspace.TypeZSet || t.Action != journal.Drain && t.Action != journal.Trim) {
		bytes += t.Elements() * (argumentBytes + d.memberLength(ctx, link, t))
	}
	return bytes
}

var randomCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HRANDFIELD", keyspace.TypeSet: "SRANDMEMBER", keyspace.TypeZSet: "ZRANDMEMBER"}

// memberLength is the average length of a key's field names or members.
func (d *describer) memberLength(ctx context.Context, link *conn.Link, t *journal.Target) int64 {
	if d.sampled >= sampledKeys {
		return d.memberBytes / d.sampled
	}
	if d.plan.servers.NoLengths != "" {
		return usualMemberBytes
	}
	average, size := int64(usualMemberBytes), tombstones.NewBatches(link, t).NextPage()
	if members, _ := link.Ask(ctx, randomCommands[t.Type], t.Name, -size).StringSlice(); len(members) > 0 {
		average = 0
		for _, member := range members {
			average += int64(len(member))
		}
		average /= int64(len(members))
	}
	d.sampled++
	d.memberBytes += average
	return average
}

func commandsOf(kind keyspace.Type, act journal.Action) string {
	switch {
	case act == journal.Unlink:
		return "UNLINK"
	case act == journal.UnlinkStream:
		return "XGROUP CREATE, UNLINK"
	case act.SetsTTL():
		return "PEXPIRE"
	case act == journal.PutBack:
		return "RENAMENX"
	case kind == keyspace.TypeModule:
		return "VRANDMEMBER + VREM"
	case kind == keyspace.TypeList:
		return "LTRIM"
	case kind == keyspace.TypeStream && act.IsInPlace():
		return "XTRIM"
	case kind == keyspace.TypeStream:
		return "XACK, XTRIM"
	case kind == keyspace.TypeZSet && (act == journal.Drain || act == journal.Trim):
		return "ZREMRANGEBYRANK"
	}
	return values.ScanCommand(kind) + " + " + tombstones.RemoveCommands[kind]
}

func loadOf(y *journal.Tally) KeyLoad {
	return KeyLoad{
		Amount:   keyspace.Amount{Keys: y.Keys, Bytes: known(y.Bytes, y.Unsized == 0), Estimated: y.Estimated},
		Elements: known(y.Elements, y.Uncounted == 0),
	}
}

func (s *sum) replication() *int64 { return known(s.replicated, !s.unknown) }

func known(n int64, isKnown bool) *int64 {
	if !isKnown {
		return nil
	}
	return &n
}
