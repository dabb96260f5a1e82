package memmodel

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// defaultQuantum is that of the jemalloc that the servers bundle.
const defaultQuantum = 8

// Settings are the facts about a server that change what a key costs, and that
// a dump does not record. The zero value is a default server.
type Settings struct {
	// Quantum is jemalloc's smallest step between size classes, in bytes: 8 (or
	// 0) for the bundled allocator, 16 for a distribution's.
	Quantum int64
	Cluster bool
	// KeepTables prices a collection that was saved as a table as one, as on the server
	// that saved it, even if it has shrunk so far that loading would make it compact.
	KeepTables bool

	// MaxMemory is nil, and Policy empty, unless stated.
	MaxMemory *int64
	Policy    string

	values        [limitCount]int64
	stated        [limitCount]bool
	clusterStated bool
}

// Limit is a setting that decides which encoding a collection has.
type Limit uint8

// The encoding limits.
const (
	HashEntries Limit = iota
	HashValue
	SetIntsetEntries
	SetEntries
	SetValue
	SortedSetEntries
	SortedSetValue
	ListNodeSize
	ListCompressDepth

	limitCount
)

var limitNames = [limitCount]string{
	"hash-max-listpack-entries", "hash-max-listpack-value",
	"set-max-intset-entries", "set-max-listpack-entries", "set-max-listpack-value",
	"zset-max-listpack-entries", "zset-max-listpack-value",
	"list-max-listpack-size", "list-compress-depth",
}

const clusterSetting, limitSetting, policySetting = "cluster-enabled", "maxmemory", "maxmemory-policy"

var (
	settingNames = append(limitNames[:], clusterSetting, limitSetting, policySetting)
	policyName   = regexp.MustCompile(`^(noeviction|volatile-ttl|(allkeys|volatile)-(lru|lfu|lrm|random))$`)
)

var limitDefaults = [limitCount]int64{512, 64, 512, 128, 64, 128, 64, -2, 0}

// String is the limit's name in redis.conf.
func (l Limit) String() string { return limitNames[l] }

// Set states a setting as redis.conf would: an encoding limit, under its
// listpack or its ziplist name, cluster-enabled, maxmemory or maxmemory-policy.
func (s *Settings) Set(name, value string) error {
	name, value = strings.ToLower(strings.TrimSpace(name)), strings.ToLower(strings.TrimSpace(value))
	switch name {
	case clusterSetting:
		if value != "yes" && value != "no" {
			return fmt.Errorf("%s is yes or no, not %q", name, value)
		}
		s.Cluster, s.clusterStated = value == "yes", true
		return nil
	case limitSetting:
		limit, err := keyspace.ParseSize(value)
		s.MaxMemory = &limit
		return err
	case policySetting:
		if !policyName.MatchString(value) {
			return fmt.Errorf("%q is not a value of %s, such as noeviction or allkeys-lru", value, name)
		}
		s.Policy = value
		return nil
	}
	index := slices.Index(limitNames[:], strings.Replace(name, "ziplist", "listpack", 1))
	if index < 0 {
		return fmt.Errorf("%q does not change the size of keys: use one of %s", name, strings.Join(settingNames, ", "))
	}
	number, err := Limit(index).parse(value)
	if err != nil {
		return fmt.Errorf("%q is not a value of %s: give it as CONFIG GET shows it", value, name)
	}
	s.values[index], s.stated[index] = number, true
	return nil
}

// Adopt takes from a server's settings those that have not been stated.
func (s *Settings) Adopt(from serverinfo.Settings) {
	stated := append(s.stated[:], s.clusterStated, s.MaxMemory != nil, s.Policy != "")
	for i, name := range settingNames {
		if setting, found := from[name]; found && !stated[i] {
			_ = s.Set(name, setting.Value) // a value that no server takes is the audit's to report
		}
	}
}

// SomePolicyByUse stands for whichever LRU or LFU policy keys with idle times or
// access counters were saved under. All cost the same.
const SomePolicyByUse = "allkeys-lru"

// evictsByUse reports whether every key needs an object of its own, for its LRU or LFU clock.
func (s *Settings) evictsByUse() bool {
	return (s.MaxMemory == nil || *s.MaxMemory > 0) && (strings.HasSuffix(s.Policy, "lru") || strings.HasSuffix(s.Policy, "lfu"))
}

func (l Limit) parse(value string) (int64, error) {
	switch l {
	case ListNodeSize:
		return strconv.ParseInt(value, 10, 32)
	case HashValue, SetValue, SortedSetValue:
		return keyspace.ParseSize(value)
	default:
		number, err := strconv.ParseUint(value, 10, 63)
		return int64(number), err
	}
}

// Limit returns the stated value of l, or else its default.
func (m *Model) Limit(l Limit) int64 {
	value, _ := m.settings.Value(l)
	return value
}

// Value returns the value of l, and whether that was stated or is the default.
func (s *Settings) Value(l Limit) (value int64, stated bool) {
	if s.stated[l] {
		return s.values[l], true
	}
	return limitDefaults[l], false
}

// PackedLimit is the most entries that a collection saved in packed form may
// have and stay packed. Only a stated limit unpacks one: otherwise a large
// packed collection is itself the proof that its server's limit was raised.
func (m *Model) PackedLimit(l Limit) int64 {
	if m.settings.stated[l] {
		return m.settings.values[l]
	}
	return math.MaxInt64
}

// Origin is the form that a collection has in the dump. It decides how the
// server builds it, and so its encoding and the size of its table.
type Origin uint8

// The forms of a collection in a dump.
const (
	// FromElements is one element after another.
	FromElements Origin = iota
	// FromPacked is a listpack, ziplist or intset. The server checks its count
	// against the limits, but not the lengths of its elements.
	FromPacked
)

// limitsFor returns the most entries, and the longest, of a packed collection.
func (m *Model) limitsFor(origin Origin, entries, value Limit) (most, longest int64) {
	if origin == FromPacked {
		return m.PackedLimit(entries), math.MaxInt64
	}
	if m.settings.KeepTables {
		return 0, 0
	}
	return m.Limit(entries), m.Limit(value)
}
