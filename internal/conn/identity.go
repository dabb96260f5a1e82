package conn

import (
	"cmp"
	"context"
	"errors"

	"github.com/redis/go-redis/v9"

	"redisops/internal/serverinfo"
)

// Identity is what a server says about itself. Parts that it refuses to tell stay empty.
type Identity struct {
	Product serverinfo.Product
	Mode    Mode
	Role    Role
	// RunID changes with every start of a server process.
	RunID string
}

// Before reports whether the server is known to lack the features of Redis major.minor.
func (i Identity) Before(major, minor int) bool {
	return i.Product.Known() && !i.Product.AtLeast(major, minor)
}

func RoleOf(word string) Role {
	return map[string]Role{"master": RolePrimary, "slave": RoleReplica, "replica": RoleReplica}[word]
}

// identify leans on HELLO, which no ACL can deny, and adds what INFO tells.
func (c *Conn) identify(ctx context.Context) error {
	hello := redis.NewMapStringInterfaceCmd(ctx, "HELLO", 2)
	server := redis.NewStringCmd(ctx, "INFO", "server")
	if err := c.Exec(ctx, hello, server); err != nil {
		return err
	}
	if !c.authenticated || redis.HasErrorPrefix(server.Err(), "NOAUTH") {
		return server.Err()
	}
	if redis.HasErrorPrefix(hello.Err(), "NOAUTH") {
		return hello.Err()
	}
	if redis.HasErrorPrefix(hello.Err(), "BUSY") && redis.HasErrorPrefix(server.Err(), "BUSY") {
		return server.Err()
	}

	said := func(field string) string { text, _ := hello.Val()[field].(string); return text }
	info := serverinfo.ParseInfo(server.Val())
	c.Server = Identity{Product: info.Product(), Mode: Mode(cmp.Or(said("mode"), info.Mode())), Role: RoleOf(said("role")), RunID: info["run_id"]}
	if !c.Server.Product.Known() {
		c.Server.Product, _ = serverinfo.ParseProduct(said("server") + said("version")) // unknown is a valid outcome
	}
	if err := c.identifyWithoutHello(ctx); err != nil {
		return err
	}
	return c.confirmNode(ctx)
}

// identifyWithoutHello fills the blanks that servers before 6.0 and proxies leave.
func (c *Conn) identifyWithoutHello(ctx context.Context) error {
	if c.Server.Mode == ModeSentinel {
		c.Server.Role = RoleSentinel
	}
	if c.Server.Mode != "" && c.Server.Role != "" {
		return nil
	}
	replication := redis.NewStringCmd(ctx, "INFO", "replication")
	cluster := redis.NewStringCmd(ctx, "CLUSTER", "INFO")
	if err := c.Exec(ctx, replication, cluster); err != nil {
		return err
	}
	c.Server.Role = cmp.Or(c.Server.Role, RoleOf(serverinfo.ParseInfo(replication.Val())["role"]))
	if c.Server.Mode == "" && cluster.Err() == nil {
		c.Server.Mode = ModeCluster
	}
	c.Server.Mode = cmp.Or(c.Server.Mode, ModeStandalone)
	return nil
}

// confirmNode guards against an announced address that means another server
// from here, as 127.0.0.1 does at the near end of a tunnel.
func (c *Conn) confirmNode(ctx context.Context) error {
	if c.Node.ID == "" {
		return nil
	}
	if c.Server.Mode == ModeCluster {
		id, err := c.Do(ctx, "CLUSTER", "MYID").Text()
		if id == c.Node.ID || IsReply(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errors.New("another server answers at the address that the cluster announces for this node: through a tunnel or port-forward, " +
		"use --single-node")
}

// Info reads one section of INFO. It is nil if the server refuses.
func (c *Conn) Info(ctx context.Context, section string) (serverinfo.Info, error) {
	text, err := c.Do(ctx, "INFO", section).Text()
	if IsReply(err) {
		return nil, nil
	}
	return serverinfo.ParseInfo(text), err
}
