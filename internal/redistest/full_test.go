package redistest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"redisops/internal/redistest"
)

func TestTheWriterAloneDoesNoHarm(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 2, false)
		primary := build.Start(t)
		primary.StartReplica()
		primary.FillAwkwardValues()
		for _, nodes := range [][]*redistest.Server{cluster.Primaries, {primary}} {
			full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru"}, nodes...)
			time.Sleep(300 * time.Millisecond)
			full.Check(nil)
		}
	})
}

func TestHarmIsSeenUnderEveryPolicy(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for _, policy := range redistest.Policies {
			server.Do("FLUSHALL")
			server.Do("SET", "bystander", "x", "EX", 1000)
			full := redistest.MakeFull(t, redistest.Pressure{Policy: policy}, server)
			server.Do("SETRANGE", "too-much", 2*redistest.FullRoom, "x")
			if harms := full.Harm(); len(harms) == 0 {
				t.Errorf("%s: no harm was seen", policy)
			}
		}
	})
}

func TestDiffSeesEveryKindOfChange(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.FillAwkwardValues()
		before := redistest.ContentsOf(server)
		changes := [][]any{
			{"DEL", "set:int16"}, {"SET", "added", 1}, {"LSET", "list:many", 700, "other"}, {"MOVE", "set:int32", 3},
			{"PEXPIREAT", "zset:many", int64(redistest.FarFuture)}, {"XACK", "stream:many", "busy", "50-1"}, {"DEL", "string:0"},
		}
		want := []string{"added", "list:many", "set:int16", "set:int32", "set:int32", "stream:many", "zset:many"}
		if build.HasFieldExpiry() {
			changes = append(changes, []any{"HPEXPIREAT", "hash:many", int64(redistest.FarFuture + 9), "FIELDS", 1, "field-1"})
			want = append(want, "hash:many")
		}
		for _, change := range changes {
			server.Do(change...)
		}
		var got []string
		for _, line := range before.Diff(redistest.ContentsOf(server), func(name string) bool { return name == "string:0" }) {
			got = append(got, strings.Split(line, `"`)[1])
		}
		slices.Sort(got)
		slices.Sort(want)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("changed keys: got %v, want %v", got, want)
		}
	})
}
