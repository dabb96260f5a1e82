package rdbparse

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// facts is what a dump has told so far about the server that wrote it.
type facts struct {
	server *serverinfo.Product
	// product names a server that writes the format but keeps its data in another way.
	product         string
	created         time.Time
	usedMemory      int64
	narrow, cluster bool
	// aofPreamble and aofBase say that the dump begins a single-file or a multi-part AOF.
	aofPreamble, aofBase bool
	// keys and expiring count the database or cluster slot being read. The tables
	// are the cost of the finished ones.
	keys, expiring          int64
	keyTables, expiryTables int64
	// otherDatabases has both counts for the databases that were left, and may be selected again.
	otherDatabases map[int][2]int64
	exemptKeys     int64
	// laterWriteBytes and chunkedBytes count records with data that were passed over.
	laterWriteBytes, chunkedBytes int64
	// slots are those with keys, where a cluster node's dump lists them.
	slots map[uint16]bool
	// moduleBytes is what each module saved outside any key.
	moduleBytes map[string]int64
	// raisedLimits has the most entries seen in a packed value, where that is over the default.
	raisedLimits map[memmodel.Limit]int64
}

const (
	productKeyDB     = "KeyDB"
	productDragonfly = "Dragonfly"
)

// readAux reads a name and a value. All that we use are short.
func (d *decoder) readAux() {
	const longestField = 64
	var buffer [2 * longestField]byte
	field := func(dst []byte) []byte {
		header := d.in.stringHeader()
		if header.length <= longestField {
			return d.in.appendBody(dst, header)
		}
		d.in.skip(header.stored)
		return dst
	}
	name := field(buffer[:0:longestField])
	value := field(buffer[longestField:longestField])
	if d.in.ok() {
		d.learn(name, value)
	}
}

func (d *decoder) learn(name, value []byte) {
	switch f := &d.facts; string(name) {
	case "redis-ver", "valkey-ver":
		server, err := serverinfo.ParseProduct(string(value))
		server.Valkey = string(name) == "valkey-ver"
		// Builds from a development branch call themselves 255.255.255 or 999.999.999.
		if err == nil && server.Version[0] < 255 && (f.server == nil || server.Valkey) {
			f.server = &server
		}
	case "ctime":
		if seconds, err := strconv.ParseUint(string(value), 10, 37); err == nil && seconds > 0 {
			f.created = time.Unix(int64(seconds), 0).UTC()
		}
	case "used-mem":
		f.usedMemory, _ = strconv.ParseInt(string(value), 10, 64) // 0 is unknown
	case "redis-bits":
		f.narrow = string(value) == "32"
	case "aof-preamble":
		f.aofPreamble = string(value) == "1"
	case "aof-base":
		f.aofBase = string(value) == "1"
	case "repl-id":
		d.shard.ReplicationID = string(value)
	case "slot-info":
		number, _, _ := strings.Cut(string(value), ",")
		if slot, err := strconv.ParseUint(number, 10, 64); err == nil {
			f.noteSlot(slot)
		}
		d.beginSlot()
	case "cluster-asm-task":
		d.beginSlot()
	case "mvcc-tstamp":
		d.recognise(productKeyDB)
	case "df-ver":
		d.recognise(productDragonfly)
	}
}

// recognise is cheap to repeat, since KeyDB shows itself before every key.
func (d *decoder) recognise(product string) {
	if d.facts.product == "" {
		d.facts.product, d.dialect = product, dialectOf(d.header, product)
	}
}

func (f *facts) count(expires bool) {
	f.keys++
	f.expiring += int64(oneIf(expires))
}

func (f *facts) noteSlot(slot uint64) {
	if f.slots == nil {
		f.slots = map[uint16]bool{}
	}
	f.slots[uint16(slot%keyspace.SlotCount)] = true
}

// beginSlot notes that the keys of another cluster slot follow, in tables of their own.
func (d *decoder) beginSlot() {
	d.facts.cluster = true
	d.endTable()
}

// selectDatabase keeps the counts, because a save without a fork goes back and forth between databases.
func (d *decoder) selectDatabase(db int) {
	const mostDatabases = 1 << 16
	f := &d.facts
	if f.otherDatabases == nil {
		f.otherDatabases = map[int][2]int64{}
	}
	if f.cluster || len(f.otherDatabases) >= mostDatabases {
		d.endTable()
	}
	if f.keys > 0 {
		f.otherDatabases[d.db] = [2]int64{f.keys, f.expiring}
	}
	d.db, f.keys, f.expiring = db, f.otherDatabases[db][0], f.otherDatabases[db][1]
	delete(f.otherDatabases, db)
}

func (d *decoder) endTable() {
	if f := &d.facts; f.keys > 0 {
		d.load.rehashing += d.model.Rehashing(f.keys, f.expiring)
		keys, expiries := d.model.KeyspaceTables(f.keys, f.expiring)
		f.keyTables, f.expiryTables, f.keys, f.expiring = f.keyTables+keys, f.expiryTables+expiries, 0, 0
	}
}

// likelyServer is the first measured release that writes the header's format.
func (h header) likelyServer() serverinfo.Product {
	if h.valkey {
		return serverinfo.Product{Valkey: true, Version: [3]int{9, 1}}
	}
	const firstVersion = 9
	releases := [][3]int{{6, 2}, {7, 0}, {7, 2}, {7, 4}, {8, 6}, {8, 8}}
	return serverinfo.Product{Version: releases[min(max(h.version-firstVersion, 0), len(releases)-1)]}
}

// chooseModel also fixes the facts of the shard that observers may read.
func (d *decoder) chooseModel() {
	f, shard := &d.facts, d.shard
	server := d.header.likelyServer()
	if f.server != nil {
		server, shard.Server = *f.server, *f.server
	}
	if d.options.Server != nil {
		server = *d.options.Server
		if f.server == nil {
			shard.Server = server
		}
	}
	settings := d.options.Settings
	settings.Cluster = settings.Cluster || f.cluster
	if settings.Policy == "" && d.key.Known&(keyspace.FieldIdle|keyspace.FieldFrequency) != 0 {
		settings.Policy = memmodel.SomePolicyByUse
	}
	d.model = memmodel.New(server, settings)
	shard.Model, shard.Cluster = d.model.Name(), settings.Cluster

	d.modelIsGuess = true
	switch {
	case f.product != "" && d.options.Server == nil:
		shard.Notef("%s wrote the dump, and uses memory in its own way: sizes are those of %s.", f.product, shard.Model)
	case f.server == nil && d.options.Server == nil:
		shard.Notef("The dump does not say which server wrote it: sizes assume %s; --server-version chooses another.", shard.Model)
	case !d.model.Covers(server):
		shard.Notef("redisops does not know the exact sizes on %s, so they assume the nearest version, %s.", server.Series(), shard.Model)
	case f.narrow:
		shard.Notef("A 32-bit server wrote the dump: sizes are those of a 64-bit one.")
	default:
		d.modelIsGuess = false
	}
	if d.header.newerThanKnown() {
		shard.Notef("Format %s is newer than this program: its records were read as in the newest known format, and sizes assume %s.",
			d.header, shard.Model)
	}
	d.chooseNow()
	d.load.now = shard.Now.UnixMilli()
}

func (d *decoder) chooseNow() {
	switch shard := d.shard; {
	case !d.facts.created.IsZero():
		shard.Now = d.facts.created
	case d.location.bytes != unknownSize:
		shard.Now = d.location.modified.UTC().Truncate(time.Second)
		shard.Notef("The dump does not say when it was made: TTLs are measured from the file's modification time.")
	default:
		shard.Now = time.Now().UTC().Truncate(time.Second)
		shard.Notef("The dump does not say when it was made: TTLs are measured from now.")
	}
}

// noteEntries remembers a packed value that its server could not have made under the default limit.
func (d *decoder) noteEntries(limit memmodel.Limit, entries int64) {
	if f := &d.facts; entries > d.model.Limit(limit) {
		if f.raisedLimits == nil {
			f.raisedLimits = make(map[memmodel.Limit]int64)
		}
		f.raisedLimits[limit] = max(f.raisedLimits[limit], entries)
	}
}

func (d *decoder) describeNewerRecords() {
	f, shard := &d.facts, d.shard
	if count := len(d.templates.byID); count > 0 {
		shard.Notef("The dump has %s of field names. Their memory is not counted in any key's size.",
			wording.Plural(int64(count), "template"))
	}
	if f.exemptKeys > 0 {
		shard.Notef("The server had exempted %s from eviction.", wording.Plural(f.exemptKeys, "key"))
	}
	if f.laterWriteBytes > 0 {
		shard.Gapf("The dump has %s of writes that were made during the save. They were not applied, so some keys are out of date: "+
			"use a dump that the server saved to its disk.", keyspace.FormatSize(f.laterWriteBytes))
	}
	if f.chunkedBytes > 0 {
		shard.Gapf("Dragonfly saved its largest keys in chunks, %s in all, and those keys were not read: take the dump with `SAVE RDB`.",
			keyspace.FormatSize(f.chunkedBytes))
	}
}

// describeShard adds what is known only when reading has ended.
func (d *decoder) describeShard(feed *feed) {
	if d.model == nil {
		d.chooseModel()
	}
	f, shard := &d.facts, d.shard
	d.endTable()
	for _, counts := range f.otherDatabases {
		f.keys, f.expiring = counts[0], counts[1]
		d.endTable()
	}
	d.describeNewerRecords()
	if d.ended && !d.options.Settings.KeepTables {
		shard.Fit = d.fit()
	}
	if f.usedMemory > 0 {
		shard.Memory = &keyspace.MemoryUsage{Used: f.usedMemory}
		if d.ended {
			shard.Memory.KeyTables, shard.Memory.ExpiryTables = new(f.keyTables), new(f.expiryTables)
		}
	}
	// The size of a damaged file says nothing about the whole, but that of an interrupted one does.
	if !d.ended && feed.ctx.Err() != nil && feed.bytes > 0 {
		shard.Covered = new(min(1, float64(d.in.offset())/float64(feed.bytes)))
	}
	for _, limit := range slices.Sorted(maps.Keys(f.raisedLimits)) {
		shard.Notef("The server had raised %s to at least %d. Give its exact value with --server-setting, or some keys are "+
			"shown too large.", limit, f.raisedLimits[limit])
	}
	for _, module := range slices.Sorted(maps.Keys(f.moduleBytes)) {
		shard.Notef("Module %s keeps data outside any key (%s in the dump). The totals do not include it.", module,
			keyspace.FormatSize(f.moduleBytes[module]))
	}
	if missing := keyspace.MissingSlots(slices.Collect(maps.Keys(f.slots)), 1); missing != "" && d.ended && d.location.alone {
		shard.Notef("The dump is of one shard of a cluster, and has no key in slots %s: give the dumps of all shards to see every key.", missing)
	}
	// A second's margin, since a dump tells its time in whole seconds.
	if aof := d.location.aofBeside; aof != nil && !f.created.IsZero() && aof.modified.After(f.created.Add(2*time.Second)) && len(d.location.gaps) == 0 {
		shard.Gaps = append(shard.Gaps, newerAOF(aof.path))
	}
	if f.aofBase && !d.location.inManifest {
		shard.Notef("The dump is the base of an append-only file, and later writes are in other files. Name the directory to see how many.")
	}
}
