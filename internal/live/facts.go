package live

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"redisops/internal/serverinfo"
)

// mostNodesAtOnce stays well within a process's usual limit of open files.
const mostNodesAtOnce = 128

// Facts asks every node, side by side, what an audit needs to know. It only
// reads, and tries each command once, because a denial lands in the ACL log. It
// does not depend on PING, which fails on just the servers that need an audit.
//
// What a node refuses is noted in its facts. Each node that does not answer at
// all gives an error, which names it.
func (d *Deployment) Facts(ctx context.Context) (facts []*serverinfo.Node, failures []error) {
	facts = make([]*serverinfo.Node, len(d.Nodes))
	failures = d.visit(ctx, d.Nodes, func(i int, conn *Conn) error {
		node := d.describe(conn)
		ask := d.askFacts
		if node.Sentinel {
			ask = d.askWatch
		}
		err := ask(ctx, conn, node)
		if err == nil {
			facts[i] = node
		}
		return err
	})
	return slices.DeleteFunc(facts, func(node *serverinfo.Node) bool { return node == nil }), failures
}

// Resample reads INFO again into the Later of those facts that are the deployment's.
func (d *Deployment) Resample(ctx context.Context, facts []*serverinfo.Node) (failures []error) {
	var nodes []*Node
	var sampled []*serverinfo.Node
	for _, node := range facts {
		if found := d.nodeAt(node.Name); found != nil && node.Info != nil {
			nodes, sampled = append(nodes, found), append(sampled, node)
		}
	}
	return d.visit(ctx, nodes, func(i int, conn *Conn) (err error) {
		sampled[i].Later, err = conn.info(ctx, "all")
		return err
	})
}

func (d *Deployment) nodeAt(addr string) *Node {
	if i := slices.IndexFunc(d.Nodes, func(node *Node) bool { return node.Addr == addr }); i >= 0 {
		return d.Nodes[i]
	}
	return nil
}

// visit runs work on a connection to each of nodes, side by side.
func (d *Deployment) visit(ctx context.Context, nodes []*Node, work func(i int, conn *Conn) error) []error {
	failures := make([]error, len(nodes))
	var visits errgroup.Group
	visits.SetLimit(mostNodesAtOnce)
	for i, node := range nodes {
		visits.Go(func() error {
			conn, err := d.Dial(ctx, node)
			if err == nil {
				err = work(i, conn)
				conn.Close()
			}
			if err != nil {
				failures[i] = &nodeError{node.Addr, err}
			}
			return nil
		})
	}
	_ = visits.Wait() // one node's failure must not stop the others
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// describe gives the facts that the topology and the connection already hold.
func (d *Deployment) describe(conn *Conn) *serverinfo.Node {
	node := conn.Node
	facts := &serverinfo.Node{
		Name: node.Addr, Origin: serverinfo.OriginLive, Product: conn.Server.Product, Refused: map[serverinfo.Input]string{},
		Sentinel: node.Role == RoleSentinel,
		Slotless: d.Mode == ModeCluster && len(node.Slots) == 0,
		Named:    strings.Replace(d.Address.Endpoints[0], "localhost:", "127.0.0.1:", 1) == node.Addr,
	}
	if node.Primary != nil {
		facts.Primary = node.Primary.Addr
	}
	if address, ok := conn.socket.RemoteAddr().(*net.TCPAddr); ok {
		facts.Remote = !address.IP.IsLoopback() && !address.IP.IsUnspecified()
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

// askFacts takes two round trips: the second depends on the first.
func (d *Deployment) askFacts(ctx context.Context, conn *Conn, facts *serverinfo.Node) error {
	info := redis.NewStringCmd(ctx, "INFO", "all")
	config := redis.NewMapStringStringCmd(ctx, "CONFIG", "GET", "*")
	users := redis.NewStringSliceCmd(ctx, "ACL", "LIST")
	slowLog := redis.NewSliceCmd(ctx, "SLOWLOG", "GET", mostSlowEntries)
	cluster := redis.NewStringCmd(ctx, "CLUSTER", "INFO")
	cmds := []redis.Cmder{info, config, users, slowLog}
	if conn.Server.Mode == ModeCluster {
		cmds = append(cmds, cluster)
	}
	if err := conn.Exec(ctx, cmds...); err != nil {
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
	if answered(facts, serverinfo.InputACL, users) {
		for _, line := range users.Val() {
			if words := strings.Fields(line); len(words) >= 2 {
				facts.Users = append(facts.Users, serverinfo.NewUser(words[1], words[2:]))
			}
		}
	} else {
		facts.Open = d.admitsStrangers(ctx, conn.Node)
	}
	if answered(facts, serverinfo.InputSlowLog, slowLog) {
		facts.SlowLog = slowCommands(slowLog.Val())
	}
	if answered(facts, serverinfo.InputCluster, cluster) {
		facts.Cluster = serverinfo.ParseInfo(cluster.Val())
	}
	return askCommandsAndClients(ctx, conn, facts)
}

// admitsStrangers tells whether a node serves a client that sends no password;
// nil if that could not be learned.
func (d *Deployment) admitsStrangers(ctx context.Context, node *Node) *bool {
	if d.options.Credentials == (Credentials{}) {
		return new(true)
	}
	conn, err := d.dial(ctx, node, Credentials{})
	switch {
	case err == nil:
		conn.Close()
		return new(true)
	case errors.Is(err, errNeedsPassword):
		return new(false)
	}
	return nil
}

// askWatch counts Sentinels as SENTINEL CKQUORUM does.
func (d *Deployment) askWatch(ctx context.Context, conn *Conn, facts *serverinfo.Node) error {
	name := d.Address.MasterName
	state := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	peers := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "SENTINELS", name)
	if err := conn.Exec(ctx, state, peers); err != nil {
		return err
	}
	if !answered(facts, serverinfo.InputSentinel, state) || !answered(facts, serverinfo.InputSentinel, peers) {
		return nil
	}
	watch := serverinfo.Watch{Primary: name, Known: 1 + int64(len(peers.Val())), Usable: 1}
	watch.Quorum, _ = serverinfo.Info(state.Val()).Int("quorum")
	for _, peer := range peers.Val() {
		if !monitored(peer, RoleSentinel).Down {
			watch.Usable++
		}
	}
	facts.Watches = []serverinfo.Watch{watch}
	return nil
}
