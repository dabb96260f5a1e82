// Package facts asks the nodes of a deployment for their settings and counters. Start at [Read].
package facts

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

// Read asks every node, side by side, what an audit needs to know. It only
// reads, and tries each command once, because a denial lands in the ACL log. It
// does not depend on PING, which fails on just the servers that need an audit.
//
// What a node refuses is noted in its facts. Each node that does not answer at
// all gives an error, which names it.
func Read(ctx context.Context, d *conn.Deployment) (facts []*serverinfo.Node, failures []error) {
	facts = make([]*serverinfo.Node, len(d.Nodes))
	failures = d.Visit(ctx, d.Nodes, func(i int, connection *conn.Conn) error {
		node := describe(d, connection)
		ask := askFacts
		if node.Sentinel {
			ask = askWatch
		}
		err := ask(ctx, d, connection, node)
		if err == nil {
			facts[i] = node
		}
		return err
	})
	return slices.DeleteFunc(facts, func(node *serverinfo.Node) bool { return node == nil }), failures
}

// Resample reads INFO again into the Later of those facts that are the deployment's.
func Resample(ctx context.Context, d *conn.Deployment, facts []*serverinfo.Node) (failures []error) {
	var nodes []*conn.Node
	var sampled []*serverinfo.Node
	for _, node := range facts {
		if found := d.NodeAt(node.Name); found != nil && node.Info != nil {
			nodes, sampled = append(nodes, found), append(sampled, node)
		}
	}
	return d.Visit(ctx, nodes, func(i int, connection *conn.Conn) (err error) {
		sampled[i].Later, err = connection.Info(ctx, "all")
		return err
	})
}

// describe gives the facts that the topology and the connection already hold.
func describe(d *conn.Deployment, connection *conn.Conn) *serverinfo.Node {
	node := connection.Node
	facts := &serverinfo.Node{
		Name: node.Addr, Origin: serverinfo.OriginLive, Product: connection.Server.Product, Refused: map[serverinfo.Input]string{},
		Remote:   connection.Remote(),
		Sentinel: node.Role == conn.RoleSentinel,
		Slotless: d.Mode == conn.ModeCluster && len(node.Slots) == 0,
		Named:    strings.Replace(d.Address.Endpoints[0], "localhost:", "127.0.0.1:", 1) == node.Addr,
	}
	if node.Primary != nil {
		facts.Primary = node.Primary.Addr
	}
	return facts
}

// answered reports whether cmd has a reply, and notes the refusal if not.
func answered(facts *serverinfo.Node, input serverinfo.Input, cmd redis.Cmder) bool {
	if cmd.Err() != nil {
		facts.Refused[input] = cmd.Err().Error()
	}
	return cmd.Err() == nil
}

// spared reports whether the server has no room for the first use of an input's command, and notes it if so.
func spared(connection *conn.Conn, facts *serverinfo.Node, input serverinfo.Input) bool {
	if !connection.Spares(strings.TrimPrefix(input.Grant(), "+")) {
		return false
	}
	facts.Refused[input] = serverinfo.NotSent
	return true
}

// askFacts takes three or four round trips as a rule: each depends on an earlier one.
func askFacts(ctx context.Context, d *conn.Deployment, connection *conn.Conn, facts *serverinfo.Node) error {
	info := redis.NewStringCmd(ctx, "INFO", "all")
	config := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "*")
	users := redis.NewStringSliceCmd(ctx, "ACL", "LIST")
	cluster := redis.NewStringCmd(ctx, "CLUSTER", "INFO")
	cmds := []redis.Cmder{info, config}
	listsUsers := !spared(connection, facts, serverinfo.InputACL)
	if listsUsers {
		cmds = append(cmds, users)
	}
	if connection.Server.Mode == conn.ModeCluster {
		cmds = append(cmds, cluster)
	}
	if err := connection.Exec(ctx, cmds...); err != nil {
		return err
	}
	if answered(facts, serverinfo.InputInfo, info) {
		facts.Info = serverinfo.ParseInfo(info.Val())
	}
	if answered(facts, serverinfo.InputConfig, config) {
		facts.Settings = serverinfo.Settings{}
		for name, value := range config.Val() {
			facts.Settings.Set(name, serverinfo.Setting{Value: value})
		}
	}
	if listsUsers && answered(facts, serverinfo.InputACL, users) {
		for _, line := range users.Val() {
			if words := strings.Fields(line); len(words) >= 2 {
				facts.Users = append(facts.Users, serverinfo.NewUser(words[1], words[2:]))
			}
		}
	} else {
		facts.Open = d.AdmitsStrangers(ctx, connection.Node)
	}
	if answered(facts, serverinfo.InputCluster, cluster) {
		facts.Cluster = serverinfo.ParseInfo(cluster.Val())
	}
	budget := ReplyBudget(conn.RoomOf(facts.Info))
	if err := askSlowLog(ctx, connection, facts, budget); err != nil {
		return err
	}
	if err := askCommands(ctx, connection, facts); err != nil {
		return err
	}
	return askClients(ctx, connection, facts, budget)
}

// askWatch counts Sentinels as SENTINEL CKQUORUM does.
func askWatch(ctx context.Context, d *conn.Deployment, connection *conn.Conn, facts *serverinfo.Node) error {
	name := d.Address.MasterName
	state := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	peers := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "SENTINELS", name)
	if err := connection.Exec(ctx, state, peers); err != nil {
		return err
	}
	if !answered(facts, serverinfo.InputSentinel, state) || !answered(facts, serverinfo.InputSentinel, peers) {
		return nil
	}
	watch := serverinfo.Watch{Primary: name, Known: 1 + int64(len(peers.Val())), Usable: 1}
	watch.Quorum, _ = serverinfo.Info(state.Val()).Int("quorum")
	for _, peer := range peers.Val() {
		if !conn.Monitored(peer, conn.RoleSentinel).Down {
			watch.Usable++
		}
	}
	facts.Watches = []serverinfo.Watch{watch}
	return nil
}
