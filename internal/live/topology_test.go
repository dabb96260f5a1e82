package live

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

const clusterKeys = 300

func fillCluster(cluster *redistest.Cluster) {
	for i := range clusterKeys {
		key := fmt.Sprint("key:", i)
		cluster.Owner(key).Do("SET", key, i)
	}
	cluster.AwaitSync()
}

func scanReplicas(t *testing.T, arg string) *collected {
	t.Helper()
	return collect(t, Sources(t.Context(), discover(t, arg, conn.Options{}), ScanOptions{Replica: true}), everyField, keyspace.Filter{})
}

func TestClusterScan(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, true, "--cluster-require-full-coverage", "no")
	fillCluster(cluster)
	seed := cluster.Primaries[0].Addr

	scanReplicas(t, seed).wantWhole(t, clusterKeys)
	for _, primary := range cluster.Primaries {
		if calls := commandsRun(primary); calls["scan"]+calls["memory"] > 0 {
			t.Errorf("--replica sent a primary %v", calls)
		}
	}
	got := scan(t, cluster.Replicas[2].Addr, bigkeysNeeds)
	got.wantWhole(t, clusterKeys)
	for _, k := range got.keys {
		if owner := cluster.Owner(string(k.Name)).Addr; k.Shard.Name != owner || !k.Shard.Cluster {
			t.Fatalf("%s is on %s, got %+v", k.Name, owner, k.Shard)
		}
	}

	for _, node := range cluster.Nodes() {
		node.Do("ACL", "SETUSER", "slots", "on", ">p", "~*", "+@all", "-cluster", "+cluster|slots", "-readonly")
	}
	scan(t, "slots:p@"+seed, bigkeysNeeds).wantWhole(t, clusterKeys)
	cluster.Primaries[0].Do("ACL", "SETUSER", "slots", "+cluster|nodes")
	_, err := tryCollect(t.Context(), Sources(t.Context(), discover(t, "slots:p@"+seed, conn.Options{}), ScanOptions{Replica: true}), everyField, keyspace.Filter{})
	wantError(t, err, "grant +readonly")

	cluster.Primaries[0].Do("CLUSTER", "SETSLOT", 7, "MIGRATING", cluster.Primaries[1].Do("CLUSTER", "MYID").Val())
	scan(t, seed, bigkeysNeeds).wantGap(t, "Slots were moving")
	cluster.Primaries[0].Do("CLUSTER", "SETSLOT", 7, "STABLE")

	cluster.Primaries[1].Kill()
	got = scan(t, seed, bigkeysNeeds)
	got.wantGap(t, "5461 of the cluster's 16384 slots were not read: cannot connect")
	if dead := got.Shards[1]; *dead.Covered != 0 || got.Shards[0].Covered != nil || got.count == 0 || got.count >= clusterKeys {
		t.Errorf("%d keys, and the dead shard is %+v", got.count, dead)
	}
	redistest.Eventually(t, "the replica has noticed", func() bool { return cluster.Replicas[1].InfoField("master_link_status") == "down" })
	got = scanReplicas(t, seed)
	got.wantWhole(t, clusterKeys)
	got.wantNote(t, "lost its primary")
}

func TestClusterFailoverDuringAScan(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 1, true)
	fillCluster(cluster)
	old, heir := cluster.Primaries[0], cluster.Replicas[0]
	listed := 0
	// The filter runs on the scan's own goroutine, which therefore waits for the failover.
	failOver := func([]byte) bool {
		if listed++; listed == clusterKeys/2 {
			heir.Do("CLUSTER", "FAILOVER", "TAKEOVER")
			redistest.Eventually(t, "the primary has stepped down", func() bool { return old.InfoField("master_link_status") == "up" })
		}
		return true
	}
	collect(t, sourcesAt(t, old.Addr), bigkeysNeeds, keyspace.Filter{Name: failOver}).wantGap(t, "a failover turned this primary into a replica")
}

// straysListed is how many keys SCAN gives of one in a foreign slot.
func straysListed(build redistest.Build) int64 {
	if build.AtLeast(8, 4) {
		return 0
	}
	return 1
}

func TestClusterWithUncoveredSlots(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		node := build.Start(t, "--cluster-enabled", "yes", "--cluster-require-full-coverage", "no", "--cluster-allow-reads-when-down", "yes")
		// Keys from a dump stay in a node whatever slots it has.
		donor := build.Start(t)
		donor.Do("MSET", "owned", 1, "stray", 1)
		node.Do("CLUSTER", "ADDSLOTS", keyspace.Slot([]byte("owned")), keyspace.Slot([]byte("stray")))
		node.Do("CLUSTER", "SAVECONFIG")
		if err := os.Rename(donor.Save(), filepath.Join(node.Dir, "dump.rdb")); err != nil {
			t.Fatal(err)
		}
		node.Restart()
		node.Do("CLUSTER", "DELSLOTS", keyspace.Slot([]byte("stray")))

		got := scan(t, node.Addr, everyField)
		got.wantGap(t, "no node serves 16383 of the cluster's 16384 slots")
		if got.count != 1 || got.Shards[0].Stray != straysListed(build) || !got.keys["0/owned"].Known.Has(keyspace.FieldsOfRow) {
			t.Errorf("got %+v in %+v", got.keys, got.Shards[0])
		}

		node.Do("CONFIG", "SET", "cluster-allow-reads-when-down", "no")
		node.Do("CONFIG", "SET", "cluster-require-full-coverage", "yes")
		redistest.Eventually(t, "the cluster is down", func() bool { return node.Client.Type(t.Context(), "owned").Err() != nil })
		scan(t, node.Addr, everyField).wantGap(t, "the cluster is down")
	})
}

func TestStrayKeysOnASingleNode(t *testing.T) {
	t.Parallel()
	builds, _ := redistest.Builds() // Newest reports any failure
	build := redistest.Newest(t)
	if i := slices.IndexFunc(builds, func(b redistest.Build) bool { return straysListed(b) > 0 }); i >= 0 {
		build = builds[i]
	}
	cluster := build.StartCluster(t, 2, false, "--cluster-require-full-coverage", "no")
	fillCluster(cluster)
	holder, heir := cluster.Owner("key:1"), cluster.Primaries[0]
	if holder == heir {
		heir = cluster.Primaries[1]
	}
	slot := keyspace.Slot([]byte("key:1"))
	holder.Do("CLUSTER", "DELSLOTS", slot)
	holder.Do("CLUSTER", "SETSLOT", slot, "NODE", heir.Do("CLUSTER", "MYID").Val())
	got := collect(t, Sources(t.Context(), discover(t, holder.Addr, conn.Options{SingleNode: true}), ScanOptions{}), bigkeysNeeds, keyspace.Filter{})
	keys := 0
	for i := range clusterKeys {
		if cluster.Owner(fmt.Sprint("key:", i)) == holder {
			keys++
		}
	}
	if got.wantWhole(t, keys-1); got.Shards[0].Stray != straysListed(holder.Build) {
		t.Errorf("stray: %d", got.Shards[0].Stray)
	}
	got.wantNote(t, "Only this node")

	// Behind a tunnel, an announced address may lead to some other server.
	d := discover(t, holder.Addr, conn.Options{})
	_, err := d.Dial(t.Context(), &conn.Node{Addr: heir.Addr, ID: fmt.Sprint(holder.Do("CLUSTER", "MYID").Val())})
	wantError(t, err, "another server answers")
}

func TestStandaloneReplica(t *testing.T) {
	t.Parallel()
	primary := populated(t, 100)
	_, err := tryCollect(t.Context(), Sources(t.Context(), discover(t, primary.Addr, conn.Options{}), ScanOptions{Replica: true}), everyField, keyspace.Filter{})
	wantError(t, err, "has no replica")

	replica := primary.StartReplica()
	for _, arg := range []string{primary.Addr, replica.Addr} {
		got := scanReplicas(t, arg)
		if got.wantWhole(t, 100); got.Shards[0].Name != replica.Addr {
			t.Errorf("%s: read %s", arg, got.Shards[0].Name)
		}
	}
	_, err = tryCollect(t.Context(), append(sourcesAt(t, primary.Addr), sourcesAt(t, replica.Addr)...), bigkeysNeeds, keyspace.Filter{})
	wantError(t, err, "copies of one data set")

	primary.Kill()
	replica.Restart("--dbfilename", "none.rdb")
	scan(t, replica.Addr, bigkeysNeeds).wantGap(t, "has not finished copying")
}

func TestSentinelScan(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 1, "user watcher on >watch +@all")
	loop(group.Primary, 100, `redis.call('SET', i, 1)`)
	group.Replica.AwaitSync(group.Primary)
	for server, got := range map[*redistest.Server]*collected{group.Primary: scan(t, group.URL, bigkeysNeeds), group.Replica: scanReplicas(t, group.URL)} {
		if got.wantWhole(t, 100); got.Shards[0].Name != server.Addr {
			t.Errorf("read %s, want %s", got.Shards[0].Name, server.Addr)
		}
	}

	group.Sentinels[0].Do("ACL", "SETUSER", "default", "resetpass", ">shared")
	_, err := tryDiscover(t, group.URL, conn.Options{})
	wantError(t, err, "REDISOPS_SENTINEL_AUTH")
	discover(t, group.URL, conn.Options{Credentials: conn.Credentials{Password: "shared"}})
	d := discover(t, group.URL, conn.Options{Sentinel: conn.Credentials{User: "watcher", Password: "watch"}})
	collect(t, Sources(t.Context(), d, ScanOptions{}), bigkeysNeeds, keyspace.Filter{}).wantWhole(t, 100)
}

func TestSentinelFailoverDuringAScan(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 1)
	loop(group.Primary, 300, `redis.call('SET', i, 1)`)
	group.Replica.AwaitSync(group.Primary)
	sentinel, listed := group.Sentinels[0], 0
	// The filter runs on the scan's own goroutine, which therefore waits for the failover.
	failOver := func([]byte) bool {
		if listed++; listed == 150 {
			redistest.Eventually(t, "a failover starts", func() bool {
				return sentinel.Client.Do(t.Context(), "SENTINEL", "FAILOVER", "mymaster").Err() == nil
			})
			redistest.Eventually(t, "the sentinel names the replica", func() bool {
				address, _ := sentinel.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "mymaster").StringSlice()
				return strings.Join(address, ":") == group.Replica.Addr
			})
		}
		return true
	}
	// On a slow machine the old primary may have been demoted by then; either gap names the cause.
	got := collect(t, sourcesAt(t, group.URL), bigkeysNeeds, keyspace.Filter{Name: failOver})
	if got.wantGap(t, "failover"); got.Complete() || got.count == 0 {
		t.Errorf("%d keys, complete: %v", got.count, got.Complete())
	}
}

func TestScanOutlivesItsSentinels(t *testing.T) {
	t.Parallel()
	group := redistest.Newest(t).StartSentinelGroup(t, 1)
	group.Primary.Do("SET", "key", 1)
	sources := sourcesAt(t, group.URL)
	group.Sentinels[0].Kill()
	got := collect(t, sources, bigkeysNeeds, keyspace.Filter{})
	got.wantWhole(t, 1)
	got.wantNote(t, "No sentinel answered")
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	server := populated(t, 10, "--unixsocket", "r.sock")
	scan(t, "unix://"+filepath.Join(server.Dir, "r.sock"), everyField).wantWhole(t, 10)
}

func clientTLS(t *testing.T, authority *redistest.Authority) *tls.Config {
	certificate, err := tls.LoadX509KeyPair(authority.Issue("client"))
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Config{RootCAs: authority.Pool, Certificates: []tls.Certificate{certificate}}
}

func TestTLSFailuresNameTheFlag(t *testing.T) {
	t.Parallel()
	authority, server := redistest.NewAuthority(t), redistest.Start(t)
	addr := server.RestartWithTLS(authority, []string{"cache.test"})
	config := clientTLS(t, authority)
	for want, config := range map[string]*tls.Config{
		"--tls":     nil,
		"--cacert":  {RootCAs: redistest.NewAuthority(t).Pool},
		"--sni":     config,
		"--cert":    {RootCAs: authority.Pool, ServerName: "cache.test"},
		"not other": {RootCAs: authority.Pool, ServerName: "other.test"},
	} {
		_, err := tryDiscover(t, addr, conn.Options{TLS: config})
		wantError(t, err, want)
	}
	discover(t, addr, conn.Options{TLS: &tls.Config{Certificates: config.Certificates, InsecureSkipVerify: true}})
	config.ServerName = "cache.test"
	discover(t, addr, conn.Options{TLS: config})
}

func TestTLSClusterWithSharedOrOwnNames(t *testing.T) {
	t.Parallel()
	build := redistest.Newest(t)
	authority := redistest.NewAuthority(t)
	// The first node has a certificate for the name that the user types.
	certificateNames := []string{"localhost", "localhost", "127.0.0.1"}
	if build.AtLeast(7, 0) {
		certificateNames = append(certificateNames, "node3.test")
	}
	var addrs []string
	var nodes []*redistest.Server
	for i, name := range certificateNames {
		args := []string{"--tls-cluster", "yes", "--hz", "100", "--cluster-enabled", "yes"}
		if name == "node3.test" {
			args = append(args, "--cluster-announce-hostname", name)
		}
		if i == 1 && build.AtLeast(7, 0) {
			args = append(args, "--cluster-announce-hostname", "localhost")
		}
		node := build.Start(t)
		addrs, nodes = append(addrs, node.RestartWithTLS(authority, []string{name}, args...)), append(nodes, node)
		add := []any{"CLUSTER", "ADDSLOTS"}
		for slot := i * keyspace.SlotCount / len(certificateNames); slot < (i+1)*keyspace.SlotCount/len(certificateNames); slot++ {
			add = append(add, slot)
		}
		node.Do(add...)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", i+1)
	}
	for i, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		for _, other := range nodes[:i] {
			other.Do("CLUSTER", "MEET", "127.0.0.1", port)
		}
	}
	for _, node := range nodes {
		redistest.Eventually(t, "the cluster has formed", func() bool {
			return strings.Contains(node.Do("CLUSTER", "INFO").String(), "cluster_state:ok")
		})
	}
	for _, node := range nodes {
		for i := range 100 {
			node.Client.Set(t.Context(), fmt.Sprint(i), 1, 0) // only the owner accepts it
		}
	}

	seed := strings.Replace(addrs[0], "127.0.0.1", "localhost", 1)
	d := discover(t, seed, conn.Options{TLS: clientTLS(t, authority)})
	collect(t, Sources(t.Context(), d, ScanOptions{}), everyField, keyspace.Filter{}).wantWhole(t, 100)

	if build.AtLeast(7, 0) {
		nodes[3].Do("CONFIG", "SET", "cluster-announce-hostname", "localhost")
		nodes[0].Do("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname")
		redistest.Eventually(t, "the new name has spread", func() bool { return !strings.Contains(nodes[0].Do("CLUSTER", "NODES").String(), "node3") })
		d = discover(t, seed, conn.Options{TLS: clientTLS(t, authority)})
		if !strings.HasPrefix(d.Nodes[1].Addr, "localhost:") || d.Nodes[2].Addr != addrs[2] {
			t.Errorf("with host names preferred: %+v and %+v", d.Nodes[1], d.Nodes[2])
		}
		got := collect(t, Sources(t.Context(), d, ScanOptions{}), everyField, keyspace.Filter{})
		if len(got.Shards[1].Gaps) > 0 || !strings.Contains(fmt.Sprint(got.Shards[3].Gaps), "certificate is valid for node3.test") {
			t.Errorf("gaps: %q and %q", got.Shards[1].Gaps, got.Shards[3].Gaps)
		}
	}
}
