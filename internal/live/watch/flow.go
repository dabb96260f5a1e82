package watch

import (
	"time"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

// flow is the most that has been seen to go into a server, and its latest room.
type flow struct {
	known bool
	// commands and bytes are rates a second.
	commands, bytes float64
	// latestCommands and latestBytes are those since the reading before.
	latestCommands, latestBytes float64
	// largestRequest is in bytes.
	largestRequest int64
	room           conn.Room
	// evicting says that the server is a full cache, so that any room is only a passing one:
	// a large reply evicts keys, and leaves their memory free until the writers fill it again.
	evicting bool

	last   serverinfo.Info
	lastAt time.Time
}

// usualQueryBuffer is what a client with small requests has allocated.
const usualQueryBuffer = 64 << 10

func (w *watcher) readFlow() { w.flow.observe(w.readInfo("default"), time.Now()) }

func (f *flow) observe(info serverinfo.Info, now time.Time) {
	if f.known, f.room = info != nil, conn.RoomOf(info); !f.known {
		return
	}
	// These two are means over the last 1.6 s, and this one is the peak of the last 8 s.
	commands, _ := info.Float("instantaneous_ops_per_sec")
	kibibytes, _ := info.Float("instantaneous_input_kbps")
	if buffer, _ := info.Int("client_recent_max_input_buffer"); buffer > usualQueryBuffer {
		f.largestRequest = max(f.largestRequest, buffer)
	}
	f.commands, f.bytes = max(f.commands, commands), max(f.bytes, kibibytes*1024)
	if f.last != nil {
		rate := func(field string) float64 {
			before, _ := f.last.Float(field)
			after, _ := info.Float(field)
			return (after - before) / max(now.Sub(f.lastAt), probeTime/5).Seconds()
		}
		f.latestCommands, f.latestBytes = rate("total_commands_processed"), rate("total_net_input_bytes")
		f.commands, f.bytes = max(f.commands, f.latestCommands), max(f.bytes, f.latestBytes)
		f.evicting = f.evicting || rate("evicted_keys") > 0
	}
	if evicted, _ := info.Int("evicted_keys"); evicted > 0 && f.room.Evicts() && f.room.Free() < min(f.room.Limit/4, 4*mostBurstBytes) {
		f.evicting = true
	}
	f.last, f.lastAt = info, now
}

// free is how many bytes the server can take before it evicts keys or refuses writes.
func (f *flow) free() int64 {
	if f.evicting {
		return 0
	}
	return max(0, f.room.Free())
}
