package run

import (
	"path/filepath"
	"sync"
	"testing"

	"redisops/cmd/internal/render"
	"redisops/internal/redistest"
	"redisops/internal/rule"
)

func TestChecksRunSideBySideFromPlainRequests(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "shop:cart:1", "x")
	shop := filepath.Join(redistest.ProjectRoot(), "examples", "shop.rdb")
	strict := NewRequest()
	strict.Gate.FailOn = rule.High

	var runs sync.WaitGroup
	for _, c := range []struct {
		source, match string
		keys          int64
		verdict       render.Verdict
	}{
		{shop, "", 4647, render.VerdictFail},
		{shop, "cache:page:*", 120, render.VerdictPass},
		{shop, "nothing", 0, render.VerdictPartial},
		{server.Addr, "", 1, render.VerdictFail},
	} {
		runs.Go(func() {
			q := strict
			q.Sources, q.Selection.Match = []string{c.source}, c.match
			r, err := Check(t.Context(), q, CheckOptions{Top: 5})
			if err != nil {
				t.Error(err)
			} else if r.Memory.Total.Keys != c.keys || r.Verdict != c.verdict {
				t.Errorf("%s %s: %d keys, verdict %s", c.source, c.match, r.Memory.Total.Keys, r.Verdict)
			}
		})
	}
	runs.Wait()
}
