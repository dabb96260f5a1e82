package run

import (
	"context"
	"net"
	"slices"
	"sync"

	"redisops/internal/conn"
)

// turns lets a few checks run at a time, and never two on one host.
type turns struct {
	changed *sync.Cond
	free    int
	busy    map[string]bool
}

// turn is the right to run, and to the hosts.
type turn struct {
	*turns
	hosts []string
}

func newTurns(parallel int) *turns {
	return &turns{changed: sync.NewCond(new(sync.Mutex)), free: parallel, busy: map[string]bool{}}
}

// await takes a place and all the hosts at once, so that no two checks can wait for each other.
func (t *turns) await(hosts []string) *turn {
	t.changed.L.Lock()
	defer t.changed.L.Unlock()
	for t.free == 0 || slices.ContainsFunc(hosts, func(host string) bool { return t.busy[host] }) {
		t.changed.Wait()
	}
	t.free--
	for _, host := range hosts {
		t.busy[host] = true
	}
	return &turn{t, hosts}
}

// widen waits for a new turn if there are more hosts.
func (t *turn) widen(hosts []string) {
	if slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(t.hosts, host) }) {
		all := slices.Concat(t.hosts, hosts)
		t.end()
		*t = *t.await(all)
	}
}

func (t *turn) leaveHosts() { t.giveBack(0) }
func (t *turn) end()        { t.giveBack(1) }

func (t *turn) giveBack(places int) {
	t.changed.L.Lock()
	defer t.changed.L.Unlock()
	for _, host := range t.hosts {
		delete(t.busy, host)
	}
	t.hosts, t.free = nil, t.free+places
	t.changed.Broadcast()
}

// namedHosts are those that the sources name. A dump has none.
func (m *Member) namedHosts() (hosts []string) {
	servers, _ := partServers(m.Sources)
	for _, server := range servers {
		address, _ := conn.ParseAddress(server) // connecting meets any error again
		for _, endpoint := range address.Endpoints {
			hosts = append(hosts, conn.MachineOf(endpoint))
		}
	}
	return hosts
}

// discoverHosts returns the hosts of all nodes, by name and by address, since two names may be one
// machine. It fails only where a check would, which spares that check a second wait.
func (m *Member) discoverHosts(ctx context.Context) (hosts []string, err error) {
	_, err = m.work(ctx, "check", func(j *job) error {
		servers, _ := partServers(m.Sources)
		for _, server := range servers {
			deployment, err := j.connect(server)
			if err != nil && len(m.Sources) == 1 {
				return err
			} else if err != nil {
				continue
			}
			for _, node := range deployment.Nodes {
				hosts = append(hosts, conn.MachineOf(node.Addr))
			}
		}
		if m.Servers.Proxy != (conn.Proxy{}) { // names mean something only beyond the proxy
			return nil
		}
		for _, host := range slices.Compact(slices.Sorted(slices.Values(hosts))) {
			addresses, _ := net.DefaultResolver.LookupHost(j.ctx, host) // without them, the name still counts
			hosts = append(hosts, addresses...)
		}
		return nil
	})
	return hosts, err
}
