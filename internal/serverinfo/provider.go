package serverinfo

import "strings"

// Provider names the managed service that runs the server, if its INFO tells.
// Many services leave no mark, so empty does not mean that there is none.
func (i Info) Provider() string {
	switch {
	case strings.HasPrefix(i["os"], "Amazon ElastiCache"):
		return "Amazon ElastiCache"
	case strings.HasPrefix(i["os"], "Amazon MemoryDB"):
		return "Amazon MemoryDB"
	case i["rlec_version"] != "":
		return "Redis Enterprise"
	case i["upstash_version"] != "":
		return "Upstash"
	}
	return ""
}
