package facts

import (
	"testing"

	"redisops/internal/conn"
	"redisops/internal/redistest"
	"redisops/internal/serverinfo"
)

func TestTheWholeSlowLogIsReadOnAFullServerIfItFits(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "--slowlog-log-slower-than", "0")
	for range 200 {
		server.Do("GET", "key")
	}
	server.Do("CONFIG", "SET", "slowlog-log-slower-than", -1)
	full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru"}, server)
	address, err := conn.ParseAddress(server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	deployment, err := conn.Discover(t.Context(), address, conn.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if nodes, failures := Read(t.Context(), deployment); len(nodes) != 1 || len(nodes[0].SlowLog) != 128 {
		t.Errorf("got %+v, %v", nodes, failures)
	}
	full.Check(nil)
}

func TestAClientListOverTheRoomIsNotAskedFor(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		subscribers, largestBuffer string
		asked, refused             bool
	}{
		{"10", "0", true, false},
		{"5000", "20000", false, false},
		{"5000", "9000000", false, true},
	} {
		node := &serverinfo.Node{Refused: map[serverinfo.Input]string{}, Info: serverinfo.Info{
			"pubsub_channels": "1", "pubsub_clients": c.subscribers, "connected_clients": c.subscribers,
			"client_recent_max_output_buffer": c.largestBuffer,
		}}
		if asked := wantsSubscribers(node, 75_000); asked != c.asked || (len(node.Refused) > 0) != c.refused {
			t.Errorf("%+v: asked %v, refused %v", c, asked, node.Refused)
		}
	}
}
