package keydesign

import (
	"slices"

	"redisops/internal/rule"
)

// check indexes the rules.
type check uint8

const (
	fewSegments check = iota
	emptySegment
	idFirst
	idSecond
	singleton
	otherSeparator
	forbiddenBytes
	javaSerialised
	tooLong
	caseClash
	bugTrace
	personalData
	brokenHashTag

	bigKey
	mixedTypes
	cacheWithoutTTL
	lockWithoutTTL
	smallStrings
	heavyHashTag

	unknownBusiness
	wrongType
	missingTTL
	oversized

	checkCount
)

const (
	// BigkeyRule is the id of the one rule that every verb judges a key's size by.
	BigkeyRule = "bigkey"
	// SegmentsRule is the id of the rule that [Config.MinSegments] changes most.
	SegmentsRule = "name-segments"
)

// Rules returns the naming, design and policy rules.
func Rules() []rule.Rule {
	all := slices.Clone(rules[:])
	for i := range all {
		all[i].Topic = rule.AboutDesign
		if all[i].Group == groupNaming {
			all[i].Topic = rule.AboutNaming
		}
	}
	return all
}

const (
	groupNaming = "naming"
	groupDesign = "key design"
	groupPolicy = "key policy"
)

var rules = [checkCount]rule.Rule{
	fewSegments: {
		ID: SegmentsRule, Group: groupNaming, Severity: rule.High,
		Title:   "Too few segments",
		Trigger: "A name has one segment (`leaderboard`), or two of which one holds an id (`user:1`). Longer forms such as `user:userid:1:email` are valid. `naming.min_segments` in the policy changes how many a name needs.",
		Why:     "The name does not say which business owns the key, so two applications can overwrite each other's data, and no ACL or clean-up can select one of them.",
		Fix:     "Name keys `business:data:id`, as in `login:user:10`. If the team's convention is `user:10`, set `naming.min_segments = 2` in the policy.",
	},
	emptySegment: {
		ID: "name-empty-segment", Group: groupNaming, Severity: rule.High,
		Title:   "Empty segment",
		Trigger: "A name begins or ends with the separator, or has two in a row. An IPv6 address is not split.",
		Why:     "Usually a variable was empty when the name was built, so everyone it was empty for shares one key.",
		Fix:     "Refuse to build a name from an empty value, or drop the extra separator.",
	},
	idFirst: {
		ID: "name-id-first", Group: groupNaming, Severity: rule.High,
		Title:   "Id in first place",
		Trigger: "The first segment is a number, UUID, hash, date, address or token. Medium if it is a word that takes very many different values.",
		Why:     "The keys have no common prefix, so no ACL, `SCAN MATCH` or prefix report can tell whose they are.",
		Fix:     "Begin with the business and put the id last.",
	},
	idSecond: {
		ID: "name-id-second", Group: groupNaming, Severity: rule.Low,
		Title:   "Id in second place",
		Trigger: "The second of three or more segments is an id (`user:1:email`). An id in a hash tag (`u:{42}:fr:m:9`) is valid, as is any where `naming.min_segments` is under 3.",
		Why:     "The name does not say what kind of id it holds, and the data cannot be selected by prefix.",
		Fix:     "Name the data before the id, as in `user:email:1` or `user:userid:1:email`.",
	},
	singleton: {
		ID: "name-singleton", Group: groupNaming, Severity: rule.Low,
		Title:   "Two-word name",
		Trigger: "A name is two fixed words (`config:flags`).",
		Why:     "Harmless while there is one such key, but the name has no place for a second one, and its first word may not be unique to one business.",
		Fix:     "Put the business first, as in `shop:config:flags`.",
	},
	otherSeparator: {
		ID: "name-separator", Group: groupNaming, Severity: rule.High,
		Title:   "Another separator",
		Trigger: "A name has too few segments, and its parts are joined by `.`, `/`, `|`, `#`, `_` or `-` instead. Punctuation inside the segments of a valid name is fine.",
		Why:     "Tools and ACL patterns that split names at the separator see one opaque word.",
		Fix:     "Join segments with the separator. If the team has chosen another one, set `naming.separator` in the policy.",
	},
	forbiddenBytes: {
		ID: "name-forbidden-bytes", Group: groupNaming, Severity: rule.High,
		Title:   "Spaces, quotes, control or binary bytes",
		Trigger: "A name holds a space, a quote, a control or invisible character, or bytes that are not UTF-8. Letters of any script are fine.",
		Why:     "Shell pipelines and scripts split or mangle such names, so a clean-up misses them or hits other keys. Often it is unchecked user input.",
		Fix:     "Trim and escape the value, or hash it, before it goes into a name; write binary ids in hex.",
	},
	javaSerialised: {
		ID: "name-java-serialised", Group: groupNaming, Severity: rule.High,
		Title:   "Java-serialised name",
		Trigger: "A name begins with `\\xac\\xed\\x00\\x05`, the header of Java serialisation. The other rules judge the name inside.",
		Why:     "RedisTemplate serialises keys as Java objects by default. Other clients, `redis-cli` and prefix patterns cannot find the key under the name that the code uses.",
		Fix:     "Use StringRedisTemplate, or call `setKeySerializer(new StringRedisSerializer())` and `setHashKeySerializer` likewise. Existing keys keep their old names: rename them, or let them expire.",
	},
	tooLong: {
		ID: "name-too-long", Group: groupNaming, Severity: rule.Medium,
		Title:   "Over-long name",
		Trigger: "A name is longer than `limits.name_bytes`, by default 128 bytes.",
		Why:     "The name is kept in memory and sent with every command, to replicas and to the AOF too.",
		Fix:     "Shorten the fixed words, and replace a URL, query or other long value by its hash.",
	},
	caseClash: {
		ID: "name-case-clash", Group: groupNaming, Severity: rule.Medium, Detail: rule.AmongAllKeys,
		Title:   "Prefixes that differ only in case",
		Trigger: "The first one or two segments are spelled in several ways (`User:` and `user:`). The rarer spellings are reported.",
		Why:     "Names are case-sensitive: what one part of the code writes, the other does not find or invalidate.",
		Fix:     "Build the prefix in one place, in one spelling, and rename the other keys.",
	},
	bugTrace: {
		ID: "name-bug-trace", Group: groupNaming, Severity: rule.Medium,
		Title:   "Trace of a bug",
		Trigger: "A segment is or ends in `null`, `undefined`, `None`, `nil` or `NaN`; or a name holds an object's default text (`[object Object]`) or an unexpanded placeholder (`%s`, `${id}`, `{user_id}`). High if the name also has forbidden bytes.",
		Why:     "A value was missing when the name was built, so all callers with that fault share one key and can read each other's data.",
		Fix:     "Find the code that builds the name and make it fail on a missing value; then delete these keys.",
	},
	personalData: {
		ID: "name-personal-data", Group: groupNaming, Severity: rule.Medium,
		Title:   "Personal data in a name",
		Trigger: "A name holds an e-mail address, a URL with a password, an international phone number, a Chinese resident id, or a phone, card or social security number after a word that says so. Such data is masked in all findings.",
		Why:     "Names end up in SLOWLOG, MONITOR, traces, metrics and tickets, where no retention or erasure rule reaches them.",
		Fix:     "Use an internal id, or a keyed hash (HMAC) of the value.",
	},
	brokenHashTag: {
		ID: "name-hash-tag", Group: groupNaming, Severity: rule.Medium,
		Title:   "Empty or unclosed hash tag",
		Trigger: "The first `{` of a name is followed at once by `}`, or by no `}` at all.",
		Why:     "A cluster then hashes the whole name. Keys that were meant to share a slot do not, and commands on several of them fail with CROSSSLOT.",
		Fix:     "Put the shared id between `{` and `}`, or remove the braces.",
	},

	bigKey: {
		ID: BigkeyRule, Group: groupDesign, Severity: rule.High, Detail: rule.InsideKey,
		Title:   "Bigkey",
		Trigger: "A string is over 10 KiB, or a collection over 5,000 elements or 1 MiB; flags, the policy's limits and a declared pattern's maximum change that.",
		Why:     "Reading, deleting, expiring or migrating the key blocks every other client, and one shard carries all of its load.",
		Fix:     "Split it into buckets (`name:0` to `name:N-1`, by a hash of the field or member), with room to grow; trim a list or stream; compress a string. Remove it with `redisops delete`, not DEL.",
	},
	mixedTypes: {
		ID: "pattern-mixed-types", Group: groupDesign, Severity: rule.Medium,
		Title:   "One pattern, several types",
		Trigger: "Keys of one pattern in one database have different types.",
		Why:     "Code that expects one type gets WRONGTYPE on the other keys. It is the sign of an unfinished migration, or of two features sharing a name.",
		Fix:     "Migrate or delete the keys of the rarer type, or give them a name of their own.",
	},
	cacheWithoutTTL: {
		ID: "cache-without-ttl", Group: groupDesign, Severity: rule.Medium,
		Title:   "Cache or session keys that never expire",
		Trigger: "Keys have no TTL, and their pattern has a word such as `cache` or `session`, or is a framework's cache. Indexes, counters and settings beside a cache are left out, as is a pattern declared with `require_ttl = false`. High if other keys of the pattern have a TTL, or if these take 5% of the memory of all keys and 64 KiB or more.",
		Why:     "They pile up and go stale, `volatile-*` policies cannot evict them, and a session stays valid for ever.",
		Fix:     "Set the TTL in the command that writes the key (`SET ... EX`), with some jitter. A plain `SET` removes a TTL: use `KEEPTTL` when updating.",
	},
	lockWithoutTTL: {
		ID: "lock-without-ttl", Group: groupDesign, Severity: rule.High,
		Title:   "Lock without a TTL",
		Trigger: "A short string or one-field hash has no TTL, and its pattern has a word such as `lock` or `mutex`. A pattern declared with `require_ttl = false` is left out.",
		Why:     "If the holder crashes, the lock is never released and the work it guards stops until someone deletes the key.",
		Fix:     "Take the lock and its TTL in one command: `SET name token NX PX 30000`, never SETNX and then EXPIRE.",
	},
	smallStrings: {
		ID: "small-strings", Group: groupDesign, Severity: rule.Low,
		Title:   "Many small strings",
		Trigger: "Strings of at most 64 bytes without a TTL would take at least a quarter and 256 KiB less as one hash per entity, or as bucket hashes. Medium if that is 100 MiB and a tenth of all data. A pattern with a declared type is left out.",
		Why:     "Each key costs some 50 bytes beside its name and value. A field of a small hash costs about 4.",
		Fix:     "Store the values as hash fields, and keep each hash within `hash-max-listpack-entries` and `hash-max-listpack-value`. A field has no TTL of its own before Redis 7.4 and Valkey 9, and a hash is evicted whole.",
	},
	heavyHashTag: {
		ID: "hash-tag-skew", Group: groupDesign, Severity: rule.Medium, Detail: rule.AmongAllKeys,
		Title:   "One hash tag holds a large share of the data",
		Trigger: "At least 100 keys share a hash tag and hold a fifth of all bytes, and 64 KiB or more. Low if the source is not a cluster, and then silent for a framework's keys.",
		Why:     "All keys with one tag live in one slot, which no resharding can split: one node fills up while the others idle.",
		Fix:     "Tag by the entity that commands need together (`{42}` for user 42), not by a constant.",
	},

	unknownBusiness: {
		ID: "policy-business", Group: groupPolicy, Severity: rule.High,
		Title:   "Business not allowed by the policy",
		Trigger: "The policy lists `naming.businesses`, and a name begins with another word. Framework keys and declared patterns are left out.",
		Why:     "Nobody is known to own these keys: it is a typing error, or an application that was not meant to use this server.",
		Fix:     "Correct the prefix, or add it to `naming.businesses`.",
	},
	wrongType: {
		ID: "policy-type", Group: groupPolicy, Severity: rule.High,
		Title:   "Not the declared type",
		Trigger: "A key of a declared pattern has another type than the pattern's `type`.",
		Why:     "Code that relies on the declaration gets WRONGTYPE on these keys.",
		Fix:     "Migrate or delete the keys, or correct the declaration.",
	},
	missingTTL: {
		ID: "policy-ttl", Group: groupPolicy, Severity: rule.High,
		Title:   "Required TTL missing",
		Trigger: "A key of a pattern declared with `require_ttl = true` has no TTL.",
		Why:     "The keys were planned to expire. These stay until someone deletes them.",
		Fix:     "Set the TTL in the command that writes the key, and use `KEEPTTL` when updating it.",
	},
	oversized: {
		ID: "policy-size", Group: groupPolicy, Severity: rule.High,
		Title:   "Over the declared size",
		Trigger: "A key of a declared pattern takes more memory than its `max_bytes`, or is longer than its `max_length`.",
		Why:     "The key has outgrown what its owner planned for, and is probably still growing.",
		Fix:     "Trim or split the key, or raise the declared maximum.",
	},
}
