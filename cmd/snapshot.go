package cmd

import (
	"context"
	"errors"
	"slices"

	"redisops/cmd/internal/run"
)

// addSnapshot adds --snapshot, and --ram unless the verb has that for its rules already.
func (v *verb) addSnapshot() {
	servers := &v.request.Servers
	v.flags.BoolVar(&servers.Snapshot, "snapshot", false,
		"have the server send a dump instead of scanning it; one node per shard forks, a replica if there is one")
	ramIsOurs := v.flags.Lookup("ram") == nil
	if ramIsOurs {
		v.flags.Var(ramValue{new(sizeValue)}, "ram", "for --snapshot: the memory of each node's container, such as 8gb (default: its host's)")
	}
	v.completeWith(func(_ context.Context, q *run.Request) error {
		servers.RAM = int64(*v.flags.Lookup("ram").Value.(ramValue).sizeValue)
		switch {
		case !servers.Snapshot && ramIsOurs && v.flags.Changed("ram"):
			q.Notify("--ram is for --snapshot, and has no effect here.")
		case servers.Snapshot && servers.Sample > 0:
			return errors.New("--snapshot reads every key, and --sample only some: keep one of them")
		case servers.Snapshot && !slices.ContainsFunc(q.Sources, run.IsServer):
			q.Notify("--snapshot is for servers, and has no effect here.")
		}
		return nil
	})
}
