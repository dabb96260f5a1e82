package conn

import (
	"bytes"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/redistest"
)

// work simulates batches on the test's fake clock, and returns how long they took in all.
func work(t *testing.T, pacer *Pacer, batches int, took, queued, roundTrip time.Duration) time.Duration {
	begin := time.Now()
	for range batches {
		if err := pacer.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		start := time.Now()
		time.Sleep(took + queued + roundTrip)
		pacer.charge(start, took, queued)
	}
	return time.Since(begin)
}

func TestPacerKeepsItsShare(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		for _, c := range []struct {
			name              string
			maxLoad           int
			queued, roundTrip time.Duration
			want              time.Duration
		}{
			{"a quarter", 25, 0, 0, 400 * ms},
			{"everything", 100, 0, 0, 100 * ms},
			{"the network's delay is rest", 25, 0, 2 * ms, 400 * ms},
			{"a long link adds no pause", 25, 0, 20 * ms, 2100 * ms},
			{"a slow server gets more rest", 25, 5 * ms, 0, 2400 * ms},
		} {
			if got := work(t, NewPacer(c.maxLoad), 100, ms, c.queued, c.roundTrip); got < c.want*98/100 || got > c.want {
				t.Errorf("%s: took %v, want %v", c.name, got, c.want)
			}
		}

		pacer := NewPacer(25)
		work(t, pacer, 1, ms, 0, 0)
		time.Sleep(time.Hour)
		if got := work(t, pacer, 100, ms, 0, 0); got < 390*ms {
			t.Errorf("idle time was saved up: took %v", got)
		}
	})
}

func TestBatchSizeFollowsTheCostOfItems(t *testing.T) {
	t.Parallel()
	size := NewBatchSize(10, 5000)
	for _, each := range []time.Duration{time.Microsecond, 100 * time.Microsecond, 3 * time.Microsecond} {
		for range 10 {
			size.Observe(size.Next(), time.Duration(size.Next())*each)
		}
		if took := time.Duration(size.Next()) * each; took < time.Millisecond || took > 2*time.Millisecond {
			t.Errorf("items of %v make batches of %v", each, took)
		}
	}
	if size.Observe(1, time.Minute); size.Next() != 1 {
		t.Errorf("after a stall: %d", size.Next())
	}
}

func TestPacerTimesTheServerAndNotTheLink(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, redistest.Start(t).Addr)
	conn, pacer := connect(t, proxy.Addr), NewPacer(100)
	proxy.SetDelay(200 * time.Millisecond)
	start := time.Now()
	took, err := pacer.Exec(t.Context(), conn, redis.NewCmd(t.Context(), "DEBUG", "SLEEP", 0.02))
	if elapsed := time.Since(start); err != nil || took < 20*time.Millisecond || took > elapsed-200*time.Millisecond {
		t.Errorf("charged %v of %v, %v", took, elapsed, err)
	}
}

// writeLog records what was written to a socket, and when.
type writeLog struct {
	net.Conn
	parts []string
	times []time.Time
}

func (w *writeLog) Write(data []byte) (int, error) {
	w.parts, w.times = append(w.parts, string(data)), append(w.times, time.Now())
	return len(data), nil
}

func TestBatchesInFlightAreSpacedOut(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		log := new(writeLog)
		socket := &spacedSocket{Conn: log, spacing: true}
		for _, data := range []string{openerBytes + "a" + openerBytes + "b", "c" + openerBytes} {
			if n, err := socket.Write([]byte(data)); n != len(data) || err != nil {
				t.Fatal(n, err)
			}
		}
		if !slices.Equal(log.parts, []string{openerBytes + "a", openerBytes + "b", "c", openerBytes}) ||
			log.times[2].Sub(log.times[0]) != batchSpacing || log.times[3].Sub(log.times[0]) != 2*batchSpacing {
			t.Errorf("wrote %q at %v", log.parts, log.times)
		}
	})
}

// timedSocket notes when each write that begins a batch leaves.
type timedSocket struct {
	net.Conn
	openers []time.Time
}

func (s *timedSocket) Write(data []byte) (int, error) {
	if bytes.HasPrefix(data, []byte(openerBytes)) {
		s.openers = append(s.openers, time.Now())
	}
	return s.Conn.Write(data)
}

// The socket finds the batches by their bytes, so this holds it to what go-redis really writes.
func TestARealPipelineIsSpacedBetweenItsBatches(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartProxy(t, redistest.Start(t).Addr)
	proxy.SetDelay(2 * distantRoundTrip)
	connection := connect(t, proxy.Addr)
	socket := &timedSocket{Conn: connection.socket.Conn}
	connection.socket.Conn = socket
	batches := make([][]redis.Cmder, 6)
	for i := range batches {
		for range 20 {
			batches[i] = append(batches[i], redis.NewCmd(t.Context(), "EXISTS", "time"), redis.NewCmd(t.Context(), "TIME"))
		}
	}
	if _, err := NewPacer(100).ExecBatches(t.Context(), connection, batches); err != nil {
		t.Fatal(err)
	}
	// The first write may itself be late, which makes up for one pause at most.
	if n := len(socket.openers); n != len(batches) || socket.openers[n-1].Sub(socket.openers[1]) < 3*batchSpacing {
		t.Errorf("batches began at %v", socket.openers)
	}
}

func TestWaitingForANarrowLinkIsNoLoad(t *testing.T) {
	t.Parallel()
	var meter cpuMeter
	took := []time.Duration{10 * time.Millisecond, 30 * time.Millisecond}
	meter.discount(took, redis.NewStringResult("used_cpu_sys:1.0\r\nused_cpu_user:2.0\r\n", nil))
	meter.discount(took, redis.NewStringResult("used_cpu_sys:1.001\r\nused_cpu_user:2.003\r\n", nil))
	if got := sum(took).Round(time.Microsecond); got != 4*time.Millisecond {
		t.Errorf("charged %v", got)
	}
}
