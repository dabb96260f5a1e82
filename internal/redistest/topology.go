package redistest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"redisops/internal/keyspace"
)

// quickSync spares each replica the five seconds that a primary waits for more of them.
var quickSync = []string{"--repl-diskless-sync-delay", "0"}

// StartReplica runs a replica of s, with args as further settings, and waits
// until it has the data.
func (s *Server) StartReplica(args ...string) *Server {
	s.t.Helper()
	s.Do("CONFIG", "SET", "repl-diskless-sync-delay", "0")
	replica := s.Build.Start(s.t, slices.Concat(quickSync, args, []string{"--replicaof", "127.0.0.1", strconv.Itoa(s.Port)})...)
	replica.AwaitSync(s)
	Eventually(s.t, "the primary's child has ended", func() bool { return s.InfoField("rdb_bgsave_in_progress") != "1" })
	return replica
}

// AwaitSync waits until s, a replica, has applied all that primary has done so far.
func (s *Server) AwaitSync(primary *Server) {
	s.t.Helper()
	want, _ := strconv.Atoi(primary.InfoField("master_repl_offset"))
	Eventually(s.t, "the replica has caught up", func() bool {
		offset, _ := strconv.Atoi(s.InfoField("slave_repl_offset"))
		return s.InfoField("master_link_status") == "up" && offset >= want &&
			strings.Contains(primary.Do("INFO", "replication").String(), fmt.Sprintf("port=%d,state=online", s.Port))
	})
}

// InfoField returns one value of INFO ALL, or "" if there is none.
func (s *Server) InfoField(name string) string {
	s.t.Helper()
	text, _ := s.Do("INFO", "all").Text()
	_, rest, _ := strings.Cut(text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Cluster is a running cluster whose slots are split evenly, in the order of Primaries.
type Cluster struct {
	Primaries []*Server
	// Replicas is empty, or holds the replica of each primary.
	Replicas []*Server
}

// StartCluster runs a cluster and waits until every node sees all of it. The
// args are settings for every node. Nothing fails over unless the test asks for
// it, or sets a short --cluster-node-timeout.
func (b Build) StartCluster(t testing.TB, shards int, withReplicas bool, args ...string) *Cluster {
	t.Helper()
	args = slices.Concat(quickSync, []string{"--cluster-enabled", "yes", "--cluster-node-timeout", "60000", "--hz", "100"}, args)
	c := new(Cluster)
	for i := range shards {
		primary := b.Start(t, args...)
		add := []any{"CLUSTER", "ADDSLOTS"}
		for slot := range keyspace.SlotCount {
			if slot*shards/keyspace.SlotCount == i {
				add = append(add, slot)
			}
		}
		primary.Do(add...)
		primary.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
		c.Primaries = append(c.Primaries, primary)
		if withReplicas {
			c.Replicas = append(c.Replicas, b.Start(t, args...))
		}
	}
	// Introducing every pair is quicker than waiting for gossip.
	nodes := c.Nodes()
	for i, node := range nodes {
		for _, other := range nodes[:i] {
			node.Do("CLUSTER", "MEET", "127.0.0.1", other.Port)
		}
	}
	for i, replica := range c.Replicas {
		id := c.Primaries[i].Do("CLUSTER", "MYID").Val()
		Eventually(t, "the replica knows its primary", func() bool {
			return replica.Client.Do(context.Background(), "CLUSTER", "REPLICATE", id).Err() == nil
		})
	}
	for _, node := range nodes {
		Eventually(t, "the cluster has formed", func() bool {
			table, state := node.Do("CLUSTER", "NODES").String(), node.Do("CLUSTER", "INFO").String()
			return strings.Count(table, "master") == shards && strings.Count(table, "slave") == len(c.Replicas) && !strings.Contains(table, "slave - ") &&
				strings.Contains(state, "cluster_state:ok") && strings.Contains(state, "cluster_slots_assigned:16384")
		})
	}
	c.AwaitSync()
	return c
}

// Nodes returns the primaries and then the replicas.
func (c *Cluster) Nodes() []*Server { return slices.Concat(c.Primaries, c.Replicas) }

// Owner returns the primary that was given the key's slot.
func (c *Cluster) Owner(key string) *Server {
	return c.Primaries[keyspace.Slot([]byte(key))*len(c.Primaries)/keyspace.SlotCount]
}

// AwaitSync waits until every replica has caught up.
func (c *Cluster) AwaitSync() {
	for i, replica := range c.Replicas {
		replica.AwaitSync(c.Primaries[i])
	}
}

// SentinelGroup is a primary, its replica and the sentinels that monitor them.
type SentinelGroup struct {
	Primary, Replica *Server
	Sentinels        []*Server
	// URL is sentinel://host:port,.../mymaster.
	URL string
}

// StartSentinelGroup runs a group named "mymaster" with a majority quorum, and
// waits until each sentinel knows the replica and its peers. The lines are
// added to each sentinel's configuration.
func (b Build) StartSentinelGroup(t testing.TB, sentinels int, lines ...string) *SentinelGroup {
	t.Helper()
	g := &SentinelGroup{Primary: b.Start(t)}
	g.Replica = g.Primary.StartReplica()
	config := fmt.Sprintf("sentinel monitor mymaster 127.0.0.1 %d %d\nsentinel known-replica mymaster 127.0.0.1 %d\n%s\n",
		g.Primary.Port, sentinels/2+1, g.Replica.Port, strings.Join(lines, "\n"))
	var addrs []string
	for range sentinels {
		dir := t.TempDir()
		path := filepath.Join(dir, "sentinel.conf")
		if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		sentinel, err := b.Launch(t, dir, path, "--sentinel")
		if err != nil {
			t.Fatal(err)
		}
		g.Sentinels, addrs = append(g.Sentinels, sentinel), append(addrs, sentinel.Addr)
	}
	g.URL = "sentinel://" + strings.Join(addrs, ",") + "/mymaster"
	for _, sentinel := range g.Sentinels {
		Eventually(t, "the sentinels have met", func() bool {
			return strings.HasSuffix(sentinel.InfoField("master0"), fmt.Sprintf("sentinels=%d", sentinels)) &&
				strings.Contains(sentinel.Do("SENTINEL", "REPLICAS", "mymaster").String(), "master-link-status ok")
		})
	}
	return g
}
