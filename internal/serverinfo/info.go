package serverinfo

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Info is the reply of INFO or CLUSTER INFO, by field name. A nil Info has no fields.
type Info map[string]string

// ParseInfo reads "name:value" lines and section headings, and passes over all
// others. Of a repeated name, such as "module", the last line counts.
func ParseInfo(text string) Info {
	info := make(Info, strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			info[strings.ToLower(line)] = ""
		} else if name, value, ok := strings.Cut(line, ":"); ok && name != "" {
			info[name] = value
		}
	}
	if host, found := info["master_host"]; found {
		info["master_host"] = onlyHost(host)
	}
	return info
}

// HasSection reports whether the reply had a heading such as "keyspace". That
// tells an empty section from one that was not asked for.
func (i Info) HasSection(name string) bool {
	_, ok := i["# "+name]
	return ok
}

// Whole reports whether the reply reaches over all the sections that a plain INFO
// has. It goes by one field of each, since headings get lost in copying.
func (i Info) Whole() bool {
	lacks := func(field string) bool { return i[field] == "" }
	return !slices.ContainsFunc([]string{"redis_version", "connected_clients", "used_memory", "loading", "keyspace_hits", "role"}, lacks)
}

// Int returns a whole-number field, and whether there is one.
func (i Info) Int(name string) (int64, bool) {
	n, err := strconv.ParseInt(i[name], 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Float returns a numeric field, and whether there is one.
func (i Info) Float(name string) (float64, bool) {
	n, err := strconv.ParseFloat(i[name], 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Items splits a field of the form "keys=1,expires=0".
func (i Info) Items(name string) Info {
	items := Info{}
	for item := range strings.SplitSeq(i[name], ",") {
		if key, value, ok := strings.Cut(item, "="); ok {
			items[key] = value
		}
	}
	return items
}

// Product tells Valkey from Redis, although Valkey also reports a redis_version.
func (i Info) Product() Product {
	version, valkey := i["valkey_version"]
	if !valkey {
		version = i["redis_version"]
	}
	product, err := ParseProduct(version)
	if err != nil {
		return Product{}
	}
	product.Valkey = valkey
	return product
}

// Mode is "standalone", "cluster" or "sentinel"; empty if unknown.
func (i Info) Mode() string { return cmp.Or(i["redis_mode"], i["server_mode"]) }

// Database is one line of the keyspace section.
type Database struct {
	Index         int
	Keys, Expires int64
}

// Keys counts those of all databases.
func (i Info) Keys() (keys int64) {
	for _, db := range i.Databases() {
		keys += db.Keys
	}
	return keys
}

// Databases lists those that hold keys, in order.
func (i Info) Databases() []Database {
	var databases []Database
	for _, index := range i.numbered("db") {
		items := i.Items("db" + strconv.Itoa(index))
		keys, _ := items.Int("keys")
		expires, _ := items.Int("expires")
		databases = append(databases, Database{Index: index, Keys: keys, Expires: expires})
	}
	return databases
}

// Replica is a replica as its primary sees it.
type Replica struct {
	Host, Port string
	// State is "online" once the first synchronisation is over.
	State string
	// Lag is the seconds since its last acknowledgement.
	Lag int64
}

// Replicas lists the connected replicas.
func (i Info) Replicas() []Replica {
	var replicas []Replica
	for _, index := range i.numbered("slave") {
		items := i.Items("slave" + strconv.Itoa(index))
		lag, _ := items.Int("lag")
		replicas = append(replicas, Replica{Host: items["ip"], Port: items["port"], State: items["state"], Lag: lag})
	}
	return replicas
}

// numbered returns the numbers N of the fields named prefixN. Fields that only
// begin so, such as db0_distrib_hashes_items, do not count.
func (i Info) numbered(prefix string) []int {
	var numbers []int
	for name := range i {
		if digits, ok := strings.CutPrefix(name, prefix); ok {
			if n, err := strconv.ParseUint(digits, 10, 31); err == nil {
				numbers = append(numbers, int(n))
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}
