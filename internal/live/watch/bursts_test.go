package watch

import (
	"fmt"
	"testing"
	"time"

	"redisops/internal/activity"
	"redisops/internal/serverinfo"
)

func TestAFewCallsOutOfManyMeasureNothing(t *testing.T) {
	for _, c := range []struct {
		seen, ran int
		measured  bool
	}{{6, 2000, false}, {0, 2000, false}, {200, 20_000, true}, {6, 8, true}, {0, 0, true}} {
		node := &activity.Node{Elapsed: time.Second, After: serverinfo.Info{"total_commands_processed": fmt.Sprint(c.ran)}}
		b := &bursts{watcher: &watcher{node: node}, count: 1}
		b.sample.calls = make([]activity.Call, c.seen)
		if b.finish(); (node.Keys.Route != "") != c.measured {
			t.Errorf("%+v: route %q, %v", c, node.Keys.Route, node.Keys.Passed)
		}
	}
}
