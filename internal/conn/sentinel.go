package conn

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// askSentinel needs only the primary's address; the lists of replicas and other
// sentinels may be refused.
func (d *Deployment) askSentinel(ctx context.Context, conn *Conn) error {
	name := d.Address.MasterName
	if conn.Server.Mode != ModeSentinel {
		return fmt.Errorf("this is not a sentinel: name it as redis://%s, or give a sentinel's port (usually %s)", conn.Node.Addr, defaultSentinelPort)
	}
	address := redis.NewStringSliceCmd(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
	state := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", name)
	replicas := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", name)
	peers := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "SENTINELS", name)
	if err := conn.Exec(ctx, address, state, replicas, peers); err != nil {
		return err
	}
	if Refused(address.Err()) {
		return fmt.Errorf("the sentinel does not name the primary (%w): grant +sentinel|get-master-addr-by-name", address.Err())
	}
	if len(address.Val()) != 2 {
		return fmt.Errorf("the sentinel knows no master named %q; it monitors: %s", name, strings.Join(masterNames(ctx, conn), ", "))
	}

	primary := Monitored(state.Val(), RolePrimary)
	primary.Addr = net.JoinHostPort(address.Val()[0], address.Val()[1])
	d.Mode, d.Nodes = ModeSentinel, []*Node{primary}
	for _, fields := range replicas.Val() {
		// During a failover the promoted replica is still listed.
		if replica := Monitored(fields, RoleReplica); replica.Addr != primary.Addr {
			replica.Primary = primary
			d.Nodes = append(d.Nodes, replica)
		}
	}
	d.Nodes = append(d.Nodes, conn.Node)
	for _, fields := range peers.Val() {
		d.Nodes = append(d.Nodes, Monitored(fields, RoleSentinel))
	}
	return nil
}

func Monitored(fields map[string]string, role Role) *Node {
	return &Node{
		Addr: net.JoinHostPort(fields["ip"], fields["port"]),
		Role: role,
		Down: strings.Contains(fields["flags"], "_down"),
	}
}

// masterNames serves error messages, so a failure just leaves a placeholder.
func masterNames(ctx context.Context, conn *Conn) []string {
	masters := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "MASTERS")
	if conn.Exec(ctx, masters) != nil || len(masters.Val()) == 0 {
		return []string{"MASTER-NAME"}
	}
	var names []string
	for _, fields := range masters.Val() {
		names = append(names, fields["name"])
	}
	slices.Sort(names)
	return names
}

// redirectToMasters is the error for a sentinel that was named like a server.
func redirectToMasters(ctx context.Context, conn *Conn) error {
	var addresses []string
	for _, name := range masterNames(ctx, conn) {
		addresses = append(addresses, Address{Endpoints: []string{conn.Node.Addr}, MasterName: name}.String())
	}
	return fmt.Errorf("this is a sentinel, which holds no data: name its group as %s", strings.Join(addresses, " or "))
}
