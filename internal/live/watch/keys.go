package watch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/live"
	"redisops/internal/serverinfo"
	"redisops/internal/topn"
)

// measuredKeys is how many keys are sized, of the hottest, of those read whole and of those in the logs.
const measuredKeys = 20

// frequencies is the observer that ranks keys by their LFU counters.
type frequencies struct {
	hottest *topn.List[activity.HotKey]
	// known says that some key had a counter.
	known bool
}

func (*frequencies) Needs() keyspace.Needs { return keyspace.Needs{Every: keyspace.FieldFrequency} }

func (f *frequencies) Observe(k *keyspace.Key) {
	const leastFrequency = 10 // some 100 uses; a new key has 5
	f.known = f.known || k.Known.Has(keyspace.FieldFrequency)
	if k.Known.Has(keyspace.FieldFrequency) && k.Frequency >= leastFrequency {
		f.hottest.Add(activity.HotKey{KeyID: activity.NewKeyID(k.DB, k.Name), Frequency: k.Frequency})
	}
}

// readFrequencies is the last route. It says that hot keys are missing if that is closed too.
func (w *watcher) readFrequencies(ctx context.Context) {
	keys := &w.node.Keys
	wanted := keys.Route == "" && w.MayScan && strings.HasSuffix(w.info["maxmemory_policy"], "lfu") && !w.node.Follows && ctx.Err() == nil
	if wanted && w.conn.LacksRoomFor("scan", "object|freq") {
		w.pass(noRoom)
	} else if wanted {
		ctx, stop := context.WithTimeout(ctx, w.Length)
		defer stop()
		sources := live.Sources(ctx, w.deployment, live.ScanOptions{MaxLoad: w.MaxLoad})
		sources = slices.DeleteFunc(sources, func(source keyspace.Source) bool { return source.Name() != w.node.Name })
		found := &frequencies{hottest: topn.New(mostTracked, activity.CompareHeat)}
		if summary, err := keyspace.Walk(ctx, keyspace.Pass{Sources: sources}, found); err == nil && found.known {
			keys.Route, keys.Hot, keys.Covered = activity.ByLFU, found.hottest.Sorted(), 1
			if covered := summary.Shards[0].Covered; covered != nil {
				keys.Covered = *covered
			}
		} else {
			w.pass(activity.Reason{Text: "no LFU counter could be read: grant +scan +object|freq", Refused: true})
		}
	}
	if keys.Route == "" {
		w.node.Missing[activity.HotKeys] = activity.Join(keys.Passed)
	}
}

// measureKeys comes last, since HOTKEYS would count its commands.
func (w *watcher) measureKeys() {
	node := w.node
	node.Measured = map[activity.KeyID]keyspace.Key{}
	wanted, pacer := keysToMeasure(node), conn.NewPacer(w.MaxLoad)
	fields := keyspace.FieldType | keyspace.FieldBytes | keyspace.FieldExpiry
	if !w.conn.LacksRoomForLengths() {
		fields |= keyspace.FieldLength
	}
	databases := w.databases(wanted)
	selects := slices.ContainsFunc(databases, func(db int) bool { return db != 0 })
	if len(wanted) > 0 && (w.conn.LacksRoomFor("type", "memory|usage", "pexpiretime") || selects && w.conn.LacksRoomFor("select")) {
		node.Missing[activity.KeySizes] = noRoom
		return
	}
	for _, db := range databases {
		var ids []activity.KeyID
		var names []string
		for _, id := range wanted {
			if node.Measured[id].Known == 0 && (id.DB == db || id.DB == activity.AnyDB) {
				ids, names = append(ids, id), append(names, id.Name)
			}
		}
		if len(ids) == 0 || w.broken != nil || w.conn.Select(w.ctx, db) != nil {
			continue
		}
		keys, failures, err := live.Measure(w.ctx, w.conn, pacer, names, fields)
		if err != nil {
			node.Missing[activity.KeySizes] = activity.Reason{Text: "the server did not answer in time", Refused: true}
			return
		}
		for i, id := range ids {
			if errors.Is(failures[i], live.ErrNoKey) {
				node.Measured[id] = keyspace.Key{}
			} else if failures[i] == nil && keys[i].Known != 0 {
				node.Measured[id] = keys[i]
			}
			if conn.KeyDenied(failures[i]) || failures[i] == nil && !keys[i].Known.Has(keyspace.FieldType|keyspace.FieldBytes|keyspace.FieldExpiry) {
				node.Missing[activity.KeySizes] = activity.Reason{Text: "the server refuses to tell them: grant %R~* +type +memory|usage +pttl", Refused: true}
			}
		}
	}
}

func keysToMeasure(node *activity.Node) (ids []activity.KeyID) {
	add := func(keys []activity.HotKey) {
		for _, key := range keys[:min(len(keys), measuredKeys)] {
			if !key.Cut && !slices.Contains(ids, key.KeyID) {
				ids = append(ids, key.KeyID)
			}
		}
	}
	var logged []activity.Call
	for _, entry := range node.Log {
		if !entry.Earlier && entry.Command != "keys" {
			logged = append(logged, entry.Call)
		}
	}
	readsCollection := func(c *activity.Call) bool {
		return c.HasKey && c.Whole && activity.WholeReads[c.Command] != keyspace.TypeString
	}
	add(node.Keys.Hot)
	add(activity.Hottest(logged, measuredKeys, 1, (*activity.Call).UsesKey))
	add(activity.Hottest(node.Keys.Sample, measuredKeys, 1, readsCollection))
	return ids
}

// databases lists where the keys may be, the database with the most keys first.
func (w *watcher) databases(ids []activity.KeyID) (indexes []int) {
	const mostDatabases = 16
	databases := w.info.Databases()
	slices.SortStableFunc(databases, func(a, b serverinfo.Database) int { return cmp.Compare(b.Keys, a.Keys) })
	for _, db := range databases[:min(len(databases), mostDatabases)] {
		indexes = append(indexes, db.Index)
	}
	for _, id := range ids {
		if !slices.Contains(indexes, max(id.DB, 0)) {
			indexes = append(indexes, max(id.DB, 0))
		}
	}
	return indexes
}
