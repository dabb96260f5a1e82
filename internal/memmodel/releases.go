package memmodel

import (
	"slices"

	"redisops/internal/serverinfo"
)

// traits are all that differs between releases. No other file of the package
// knows a version number. Sizes are in bytes.
type traits struct {
	emptyServerBytes, emptyClusterNodeBytes int64
	// slotTree: in cluster mode, a radix tree holds every key's name once more.
	slotTree bool
	// growsKeyspace: loading ignores the dump's count of keys, and grows the tables key by key.
	growsKeyspace bool
	// nameInObject: a key's name and expiry share the value's object, and the
	// keyspace entry is not counted.
	nameInObject bool
	// slotLinkBytes is what cluster mode adds to each keyspace entry.
	slotLinkBytes int64
	// slotStatsBytes is what cluster mode adds to each slot that has keys, for its histograms of key sizes.
	slotStatsBytes int64
	embedding      embedding
	// shortStringsUnrounded: strings under 32 bytes count as requested, not as allocated.
	shortStringsUnrounded bool
	// containersUnrounded: so do listpacks, ziplists and intsets.
	containersUnrounded bool

	// ziplists: small collections are ziplists, not listpacks.
	ziplists bool
	// listpackSets, listpackLists: small sets and lists are bare listpacks.
	listpackSets, listpackLists bool
	// shortestScores: a packed score is the shortest text that reads back the same, not %.17g.
	shortestScores bool

	quicklistBytes, quicklistNodeBytes, compressedNodeHeaderBytes int64

	// bucketTables: hash tables keep seven entries in each 64-byte bucket, not a chain in each slot.
	bucketTables bool
	tableBytes   int64
	// hashConversionPresizes, sortedSetConversionPresizes: a packed value that
	// outgrows its limits moves into a table of the right size, not an empty one.
	hashConversionPresizes, sortedSetConversionPresizes bool
	// presizeForWholeHash: after such a move in the middle of loading, the table
	// is sized for all fields, not only for those still to come.
	presizeForWholeHash bool

	pairs pairLayout
	// fieldExpiryBytes is what an expiry adds to a field in a table.
	fieldExpiryBytes int64
	// pairsUnrounded: a field's entry counts as requested, not as allocated.
	pairsUnrounded bool
	// expiringListpackBytes is the header of a listpack hash with field expiry;
	// 0 if such hashes are always tables.
	expiringListpackBytes int64
	// tableHashBytes is added to every hash in table form.
	tableHashBytes int64
	// countsExpiryIndex: the index over a hash's expiring fields is counted.
	countsExpiryIndex bool

	skiplistBytes, skiplistNodeBytes int64
	// skiplistUncounted is what the head of a sorted set takes beyond skiplistBytes.
	skiplistUncounted int64
	// memberInNode: a member's text shares its skiplist node.
	memberInNode bool

	// exactRadixTrees: radix nodes count as allocated, not at a flat rate.
	exactRadixTrees                                      bool
	streamBytes, groupBytes, pendingBytes, consumerBytes int64
	// countsStreamIndexes: the trees of group names, consumer names and all
	// pending IDs are counted, and a consumer's name as a whole string.
	countsStreamIndexes bool
	// countsProducerIndex: so is the tree of idempotent producers.
	countsProducerIndex bool
}

// embedding is how a short string value shares its object's allocation.
type embedding uint8

const (
	// embedCountingText: up to 44 bytes, of which only the text is counted.
	embedCountingText embedding = iota
	// embedCountingAllocation: up to 44 bytes.
	embedCountingAllocation
	// embedWithName: when name and value together have up to 41 bytes.
	embedWithName
	// embedInCacheLine: when object, name, expiry and value fit in 64 bytes.
	embedInCacheLine
	// embedOverPointer: when they fit in 128, with the value in place of the object's pointer.
	embedOverPointer
)

// pairLayout is how a hash in table form holds a field and its value.
type pairLayout uint8

const (
	// pairOfStrings: two strings.
	pairOfStrings pairLayout = iota
	// pairWithTaggedField: the field is a string with room for an expiry.
	pairWithTaggedField
	// pairInEntry: one allocation holds both, if they fit in 128 bytes.
	pairInEntry
)

// release is a release series and what it changed from the one before it.
type release struct {
	server   serverinfo.Product
	evidence evidence
	change   func(*traits)
}

// evidence is what a release's traits rest on.
type evidence bool

const (
	// measured: they were compared with a real server.
	measured evidence = true
	// inferred: they are those of the releases on either side, split by when each feature came.
	inferred evidence = false
)

func redis(major, minor int) serverinfo.Product {
	return serverinfo.Product{Version: [3]int{major, minor}}
}

func valkey(major, minor int) serverinfo.Product {
	return serverinfo.Product{Valkey: true, Version: [3]int{major, minor}}
}

var firstWithTemplates = redis(8, 10)

// commonReleases are the history that both products share.
var commonReleases = []release{
	{redis(6, 2), measured, func(t *traits) {
		t.emptyServerBytes, t.emptyClusterNodeBytes, t.slotTree = 870_000, 1_530_000, true
		t.embedding = embedCountingText
		t.ziplists, t.containersUnrounded = true, true
		t.quicklistBytes, t.quicklistNodeBytes = 40, 32
		t.tableBytes = 96
		t.skiplistBytes, t.skiplistNodeBytes = 688, 24
		t.streamBytes, t.groupBytes, t.pendingBytes, t.consumerBytes = 40, 32, 24, 24
	}},
	{redis(7, 0), measured, func(t *traits) {
		t.emptyServerBytes, t.emptyClusterNodeBytes, t.slotTree = 900_000, 1_620_000, false
		t.slotLinkBytes = 16
		t.embedding = embedCountingAllocation
		t.ziplists, t.containersUnrounded = false, false
		t.quicklistNodeBytes, t.compressedNodeHeaderBytes = 40, 8
		t.tableBytes, t.hashConversionPresizes = 56, true
		t.streamBytes, t.groupBytes = 80, 40
	}},
	{redis(7, 2), measured, func(t *traits) {
		t.slotLinkBytes = 8
		t.listpackSets, t.listpackLists, t.shortestScores = true, true, true
		t.sortedSetConversionPresizes = true
		t.consumerBytes = 32
	}},
}

var redisReleases = []release{
	{redis(7, 4), measured, func(t *traits) {
		t.slotLinkBytes = 0
		t.emptyServerBytes, t.emptyClusterNodeBytes = 990_000, 2_320_000
		t.growsKeyspace = true
		t.pairs, t.fieldExpiryBytes, t.expiringListpackBytes = pairWithTaggedField, 18, 32
	}},
	{redis(8, 2), inferred, func(t *traits) {
		t.nameInObject, t.embedding = true, embedWithName
		t.growsKeyspace, t.slotStatsBytes = false, 2464
	}},
	{redis(8, 6), measured, func(t *traits) {
		t.emptyServerBytes, t.emptyClusterNodeBytes = 750_000, 2_300_000
		t.shortStringsUnrounded, t.containersUnrounded = true, true
		t.quicklistBytes = 48
		t.presizeForWholeHash = true
		t.pairs, t.pairsUnrounded, t.fieldExpiryBytes, t.expiringListpackBytes = pairInEntry, true, 16, 24
		t.skiplistBytes, t.skiplistNodeBytes, t.memberInNode = 696, 16, true
		t.exactRadixTrees, t.countsStreamIndexes = true, true
		t.streamBytes, t.groupBytes, t.pendingBytes = 160, 56, 64
	}},
	{redis(8, 8), measured, func(t *traits) {
		t.groupBytes, t.countsProducerIndex, t.slotStatsBytes = 64, true, 0
	}},
}

var valkeyReleases = []release{
	{valkey(8, 1), inferred, func(t *traits) {
		t.slotLinkBytes = 0
		t.emptyServerBytes, t.emptyClusterNodeBytes = 945_000, 2_780_000
		t.nameInObject, t.embedding = true, embedInCacheLine
		t.bucketTables, t.tableBytes = true, 80
		t.pairs = pairInEntry
	}},
	{valkey(9, 0), measured, func(t *traits) {
		t.fieldExpiryBytes, t.tableHashBytes, t.countsExpiryIndex = 8, 8, true
		t.exactRadixTrees = true
	}},
	{valkey(9, 1), measured, func(t *traits) {
		t.embedding = embedOverPointer
		t.skiplistBytes, t.skiplistNodeBytes, t.memberInNode = 544, 17, true
		t.skiplistUncounted = 112
	}},
}

// releaseFor replays the product's history up to server.
func releaseFor(server serverinfo.Product) (release, traits) {
	own := redisReleases
	if server.Valkey {
		own = valkeyReleases
	}
	var t traits
	last := commonReleases[0]
	last.change(&t)
	for _, history := range [][]release{commonReleases[1:], own} {
		for _, next := range history {
			if slices.Compare(server.Version[:], next.server.Version[:]) >= 0 {
				next.change(&t)
				last = next
			}
		}
	}
	return last, t
}
