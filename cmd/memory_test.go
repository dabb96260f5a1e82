package cmd

import (
	"bytes"
	"fmt"
	"os/exec"
	"testing"

	"redisops/cmd/internal/render"
	"redisops/internal/redistest"
)

func TestMemoryTracesAClustersSkewToItsHashTag(t *testing.T) {
	t.Parallel()
	cluster := redistest.Newest(t).StartCluster(t, 3, false)
	for i := range 300 {
		for _, name := range []string{fmt.Sprint("user:", i), fmt.Sprint("asynq:{default}:t:", i)} {
			cluster.Owner(name).Do("SET", name, "value")
		}
	}
	saved, err := exec.Command("redisops", "memory", cluster.Primaries[0].Addr, "--format", "json").Output()
	if err != nil {
		t.Fatal(err)
	}
	r, err := render.Load(bytes.NewReader(saved))
	if err != nil {
		t.Fatal(err)
	}
	if r.Memory.Total.Keys != 600 || r.Memory.Patterns[0].Pattern != "asynq:{default}:t:{int}" || r.Memory.Reconciliation == nil || *r.Memory.Balance.Skew < 1.8 {
		t.Fatalf("got %s", saved)
	}
	if cause := r.Memory.Balance.Causes[0]; cause.Name != "{default}" || cause.Keys != 300 || cause.Shard != cluster.Owner("{default}").Addr {
		t.Errorf("the first cause is %+v", cause)
	}
}
