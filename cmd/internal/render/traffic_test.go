package render

import (
	"strings"
	"testing"

	"redisops/internal/rule"
	"redisops/traffic"
)

func TestTheSummaryOfTrafficNamesTheWorstFinding(t *testing.T) {
	for _, load := range []float64{0.05, 0.9} {
		section := &Traffic{Worst: &rule.Finding{Key: "shop:home", Message: "shop:home gets 99% of all calls"}, Result: traffic.Result{
			Nodes: []traffic.Node{{Ops: new(41471.0), Load: &load}}, Commands: []traffic.Command{}, Main: &traffic.Main{Command: "get", Share: load},
		}}
		if got := section.summary(); !strings.HasPrefix(got, "shop:home gets 99% of all calls.") || strings.Contains(got, "is low") {
			t.Error(got)
		}
	}
}
