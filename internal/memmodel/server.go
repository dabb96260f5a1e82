package memmodel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Server is a product and its version.
type Server struct {
	Valkey bool
	// Version is major, minor and patch.
	Version [3]int
}

// ParseServer reads a version such as "7.2", "redis-8.6.2" or "Valkey 9.1.0",
// and so also keyspace.Shard.Server. Without a product it means Redis.
func ParseServer(text string) (Server, error) {
	var server Server
	version, valkey := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "valkey")
	version = strings.TrimLeft(strings.TrimPrefix(version, "redis"), " -:v")
	version, _, _ = strings.Cut(version, "-") // as in 8.0.0-rc1
	server.Valkey = valkey
	parts := strings.Split(version, ".")
	for i, part := range parts {
		number, err := strconv.ParseUint(part, 10, 16)
		if err != nil || len(parts) < 2 || len(parts) > len(server.Version) {
			return Server{}, fmt.Errorf("%q is not a server version: write it like 7.2, redis-8.6.2 or valkey-9.1", text)
		}
		server.Version[i] = int(number)
	}
	return server, nil
}

// String is the product and whole version, such as "Redis 7.4.7".
func (s Server) String() string { return fmt.Sprintf("%s.%d", s.Series(), s.Version[2]) }

// Series leaves out the patch number, as in "Redis 7.4".
func (s Server) Series() string {
	product := "Redis"
	if s.Valkey {
		product = "Valkey"
	}
	return fmt.Sprintf("%s %d.%d", product, s.Version[0], s.Version[1])
}

func (s Server) olderThan(other Server) bool {
	return slices.Compare(s.Version[:], other.Version[:]) < 0
}
