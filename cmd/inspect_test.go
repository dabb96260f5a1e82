package cmd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"redisops/bigkey/inspect"
	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

func inspectionOf(t *testing.T, source string, name []byte, flags ...string) *inspect.Result {
	t.Helper()
	r, err := render.Load(outputOf(t, append(append([]string{"inspect", "--format", "json"}, flags...), "--", source, keyspace.Spell(name))...))
	if err != nil {
		t.Fatal(err)
	}
	return &r.Inspection.Result
}

func TestInspectSeesTheSameInADumpAndOnItsServer(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.FillAwkwardValues()
		dump := server.Save()
		// Elements of one size rank in the order of reading, and sizes in memory change on loading.
		varying := cmpopts.IgnoreFields(inspect.Result{}, "Key", "Node", "Largest", "Advice")
		for _, name := range []string{
			"", "string:0", "string:compressible", "string:hll", "list:long", "set:many", "set:int16", "zset:edges", "zset:many",
			"hash:edges", "hash:many", "stream:many", "stream:unused", "stream:last",
		} {
			saved, served := inspectionOf(t, dump, []byte(name)), inspectionOf(t, server.Addr, []byte(name), "--max-load", "100")
			if diff := cmp.Diff(saved, served, varying); diff != "" {
				t.Errorf("%q (-dump +server):\n%s", name, diff)
			}
		}
	})
}

func TestInspectFindsTheNodeThatOwnsTheKey(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, false)
	for _, name := range []string{"a", "b", "{c}\xff"} {
		owner := cluster.Owner(name)
		owner.Do("SADD", name, "member")
		got := inspectionOf(t, cluster.Primaries[0].Addr, []byte(name))
		if got.Node != owner.Addr || int64(*got.Slot) != owner.Do("CLUSTER", "KEYSLOT", name).Val() || got.Reading.Elements != 1 {
			t.Errorf("%q: node %s, slot %d, %d elements", name, got.Node, got.Slot, got.Reading.Elements)
		}
	}
}
