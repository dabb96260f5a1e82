package audit

import (
	"strconv"
	"strings"

	"redisops/internal/serverinfo"
)

// Sizes, in bytes.
const (
	mb = 1 << 20
	gb = 1 << 30
)

func (v *view) limit() int64   { return v.number("maxmemory") }
func (v *view) policy() string { return v.setting("maxmemory-policy") }
func (v *view) aof() bool      { return v.on("appendonly") }
func (v *view) rdb() bool      { return v.setting("save") != "" }
func (v *view) store() bool    { return v.Workload != Cache }

func (v *view) evicting() bool { return v.limit() > 0 && v.policy() != "noeviction" }

// Policies are told apart by prefix, since versions keep adding more.
func (v *view) evictsAnyKey() bool { return v.evicting() && strings.HasPrefix(v.policy(), "allkeys-") }
func (v *view) evictsTTLKeys() bool {
	return v.evicting() && strings.HasPrefix(v.policy(), "volatile-")
}

// used is the memory that counts against maxmemory.
func (v *view) used() int64 {
	return v.counter("used_memory") - v.counter("mem_not_counted_for_evict")
}

// fill is the share of maxmemory in use; 0 without a limit.
func (v *view) fill() float64 {
	if v.limit() == 0 {
		return 0
	}
	return float64(v.used()) / float64(v.limit())
}

// ram is the memory that the server may use at most.
func (v *view) ram() int64 {
	if v.RAM > 0 {
		return v.RAM
	}
	total, _ := v.node.Info.Int("total_system_memory")
	if total == 0 {
		v.needsFlag("needs the machine's memory", "--ram")
	}
	return total
}

func (v *view) forks() bool { return v.aof() || v.surely(v.hasReplicas) || v.rdb() }

func (v *view) isReplica() bool {
	if v.node.Info["role"] == "" && v.node.Settings != nil {
		v.leftOpen("replicaof")
		return v.node.Settings["replicaof"].Value != ""
	}
	return v.field("role") == "slave"
}

func (v *view) hasReplicas() bool { return v.counter("connected_slaves") > 0 }

func (v *view) clustered() bool { return v.on("cluster-enabled") }

// replicates reports whether the node is, has, or is built to have a replica.
func (v *view) replicates() bool {
	if v.node.Info == nil && v.surely(v.clustered) {
		return true
	}
	return v.isReplica() || v.hasReplicas() || v.node.Info["repl_backlog_active"] == "1"
}

// primary is a view of the node that this one replicates; nil if that is not audited.
func (v *view) primary() *view {
	for _, node := range v.servers {
		history := v.node.Info["master_replid"]
		sameHistory := history != "" && history == node.Info["master_replid"] && node.Info["role"] == "master" &&
			v.node.Info["role"] == "slave"
		if sameHistory || v.node.Primary != "" && v.node.Primary == node.Name {
			return v.of(node)
		}
	}
	return nil
}

// managed reports whether a provider, which saves and fails over out of sight,
// seems to run the server: INFO names one, or CONFIG is gone.
func (v *view) managed() bool {
	return v.node.Info.Provider() != "" || serverinfo.IsUnknownCommand(v.node.Refused[serverinfo.InputConfig])
}

// recurs reports whether a counter shows a habit, rather than a few events long
// ago: it rose between the two samples, or it has reached 10, and 1 a day.
func (v *view) recurs(count, later int64) bool {
	const day = 24 * 60 * 60
	return later > count || count >= 10 && count >= v.counter("uptime_in_seconds")/day
}

// fieldRecurs is recurs for a field of INFO that may be absent.
func (v *view) fieldRecurs(field string) bool {
	count, _ := v.node.Info.Int(field)
	later, _ := v.node.Later.Int(field)
	return v.recurs(count, later)
}

// keys counts all keys, and those with a TTL.
func (v *view) keys() (all, expiring int64) {
	databases := v.node.Info.Databases()
	if len(databases) == 0 {
		v.section("keyspace")
	}
	for _, db := range databases {
		all += db.Keys
		expiring += db.Expires
	}
	return all, expiring
}

// savePoint is one rule of the save setting.
type savePoint struct{ seconds, changes int64 }

func (v *view) savePoints() []savePoint {
	var points []savePoint
	for words := strings.Fields(v.setting("save")); len(words) >= 2; words = words[2:] {
		points = append(points, savePoint{wholeNumber(words[0]), wholeNumber(words[1])})
	}
	return points
}

// bufferLimit is one class of client-output-buffer-limit, in bytes; 0 is no limit.
type bufferLimit struct{ hard, soft int64 }

// bufferLimit takes the class as CONFIG GET prints it: normal, slave or pubsub.
func (v *view) bufferLimit(class string) bufferLimit {
	for words := strings.Fields(v.setting("client-output-buffer-limit")); len(words) >= 4; words = words[4:] {
		if words[0] == class || words[0] == "replica" && class == "slave" {
			return bufferLimit{wholeNumber(words[1]), wholeNumber(words[2])}
		}
	}
	v.needs("client-output-buffer-limit has no class " + class)
	return bufferLimit{}
}

// wholeNumber reads a number that a server printed.
func wholeNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // too large a one gives the largest
	return n
}
