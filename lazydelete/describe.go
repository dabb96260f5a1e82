package lazydelete

import (
	"cmp"
	"context"
	"slices"

	"redisops/internal/keyspace"
	"redisops/internal/live/values"
)

const (
	// sampledKeys is how many keys have the length of their members sampled.
	// Others are taken to be like them, or like usualMemberBytes.
	sampledKeys      = 100
	usualMemberBytes = 16
	// commandBytes and argumentBytes are what RESP adds to a command, with its
	// name, and to each argument.
	commandBytes, argumentBytes = 16, 7
	tombstoneBytes              = 35
	// usualBatch is about the elements that one command of a drain removes.
	usualBatch = 1000
)

// description sums up the targets of a plan's jobs.
type description struct {
	*Description
	total  sum
	groups [keyspace.TypeCount][actionCount]sum
	top    int
	// least is the size that a key must exceed to be among the largest, once those are full.
	least int64
	// sampled and memberBytes are the keys sampled so far, and the sum of their averages.
	sampled, memberBytes int64
}

// sum is a tally of keys with what they will send to replicas.
type sum struct {
	tally
	replicated int64
}

// describe fills in the plan's description, with one pass over what remains of each job.
func (p *Plan) describe(ctx context.Context, servers *servers, top int) error {
	d := &description{top: top, least: unknown - 1}
	d.Description = &Description{Server: servers.name, Databases: []int{}, Groups: []PlannedGroup{}, Largest: []PlannedKey{}}
	if servers.told {
		d.Replicas = &servers.replicas
	} else {
		p.Notes = append(p.Notes, "The server refuses INFO, so replica lag and failovers are not watched for; grant +info.")
	}
	for _, j := range p.jobs {
		if err := d.addJob(ctx, p, j); err != nil {
			return err
		}
	}
	d.trimLargest()
	d.KeyLoad, d.ReplicationBytes = d.total.load(), d.total.replication()
	for kind := range d.groups {
		for act, group := range d.groups[kind] {
			if kind, act := keyspace.Type(kind), action(act); group.Keys > 0 {
				d.Groups = append(d.Groups, PlannedGroup{
					Type: kind.String(), Method: act.String(), Commands: commandsOf(kind, act), KeyLoad: group.load(), ReplicationBytes: group.replication(),
				})
			}
		}
	}
	slices.Sort(d.Databases)
	d.Databases = slices.Compact(d.Databases)
	p.Description = d.Description
	return nil
}

func (d *description) addJob(ctx context.Context, p *Plan, j *job) error {
	options := *p.options
	options.IgnoreLag, options.RetryFor = true, 0
	link := newLink(p.deployment, j.DB, j.Run, &options)
	defer link.close()
	d.Databases, d.Members, d.Backup = append(d.Databases, j.DB), cmp.Or(d.Members, j.Members), cmp.Or(d.Backup, j.Backup)
	for t, err := range j.targets.from(j.Done) {
		if err != nil {
			return err
		}
		if j.renamed == nil && (t.action.drains() || j.Backup != "") {
			j.renamed = new(t)
		}
		if p.work += t.work(); j.Backup != "" && j.BackupSum == "" {
			p.work += t.work()
		}
		replicated := d.replicationOf(ctx, link, j, &t)
		for _, s := range []*sum{&d.total, &d.groups[t.kind][t.action]} {
			s.count(&t, 1)
			s.replicated += replicated
		}
		d.UnlinkReplicationBytes += commandBytes + argumentBytes + int64(len(t.name))
		if d.top > 0 && t.bytes > d.least {
			d.addLargest(j, &t, replicated)
		}
	}
	return ctx.Err()
}

func (d *description) addLargest(j *job, t *target, replicated int64) {
	key := PlannedKey{
		DB: j.DB, Key: keyspace.Spell([]byte(t.name)), Type: t.kind.String(), Method: t.action.String(),
		Bytes: known(t.bytes, t.bytes != unknown), Length: known(t.length, t.length != unknown), Estimated: t.estimated,
		ReplicationBytes: known(replicated, t.length != unknown || t.work() == 1 && t.action == actUnlink),
	}
	if d.Largest = append(d.Largest, key); len(d.Largest)/2 >= d.top {
		d.trimLargest()
		d.least = *cmp.Or(d.Largest[d.top-1].Bytes, new(int64(unknown)))
	}
}

func (d *description) trimLargest() {
	size := func(k PlannedKey) int64 {
		if k.Bytes == nil {
			return unknown
		}
		return *k.Bytes
	}
	slices.SortStableFunc(d.Largest, func(a, b PlannedKey) int { return cmp.Compare(size(b), size(a)) })
	d.Largest = d.Largest[:min(len(d.Largest), d.top)]
}

// replicationOf estimates the bytes of the commands that delete t. It leaves out
// the acknowledgements of a stream's pending entries.
func (d *description) replicationOf(ctx context.Context, link *link, j *job, t *target) int64 {
	command := int64(commandBytes + argumentBytes + len(t.name))
	bytes := command
	if !t.action.inPlace() && (t.action.drains() || j.Backup != "") {
		command += tombstoneBytes
		bytes += 2 * command
	}
	if t.kind == keyspace.TypeStream && t.action != actUnlink {
		bytes += paddingGroups * (command + 50)
	}
	if !t.action.drains() && !t.action.inPlace() {
		return bytes
	}
	bytes += (t.elements()/usualBatch + 1) * (command + 2*argumentBytes)
	if hasMembers(t.kind) && (t.kind != keyspace.TypeZSet || t.action != actDrain) {
		bytes += t.elements() * (argumentBytes + d.memberLength(ctx, link, t))
	}
	return bytes
}

var randomCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HRANDFIELD", keyspace.TypeSet: "SRANDMEMBER", keyspace.TypeZSet: "ZRANDMEMBER"}

// memberLength is the average length of a key's field names or members.
func (d *description) memberLength(ctx context.Context, link *link, t *target) int64 {
	if d.sampled >= sampledKeys {
		return d.memberBytes / d.sampled
	}
	average, size := int64(usualMemberBytes), elementBatches(t).Next()
	if members, _ := link.ask(ctx, randomCommands[t.kind], t.name, -size).StringSlice(); len(members) > 0 {
		average = 0
		for _, member := range members {
			average += int64(len(member))
		}
		average /= int64(len(members))
	}
	d.sampled, d.memberBytes = d.sampled+1, d.memberBytes+average
	return average
}

func commandsOf(kind keyspace.Type, act action) string {
	switch {
	case act == actUnlink:
		return "UNLINK"
	case act == actUnlinkStream:
		return "XGROUP CREATE, UNLINK"
	case act == actPutBack:
		return "RENAMENX"
	case kind == keyspace.TypeList:
		return "LTRIM"
	case kind == keyspace.TypeStream && act == actInPlace:
		return "XTRIM"
	case kind == keyspace.TypeStream:
		return "XACK, XTRIM"
	case kind == keyspace.TypeZSet && act == actDrain:
		return "ZREMRANGEBYRANK"
	}
	return values.ScanCommand(kind) + " + " + removeCommands[kind]
}

func (y *tally) load() KeyLoad {
	return KeyLoad{
		Amount:   keyspace.Amount{Keys: y.Keys, Bytes: known(y.Bytes, y.Unsized == 0), Estimated: y.Estimated},
		Elements: known(y.Elements, y.Uncounted == 0),
	}
}

func (s *sum) replication() *int64 { return known(s.replicated, s.Uncounted == 0) }

func known(n int64, isKnown bool) *int64 {
	if !isKnown {
		return nil
	}
	return &n
}
