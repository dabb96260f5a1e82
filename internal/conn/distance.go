package conn

import (
	"bytes"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/serverinfo"
)

// Over a long link one round trip carries many batches. Two things then need
// care: the server must not meet them all at once, and the time it spends
// waiting for their bytes is not load.
const (
	// distantRoundTrip is the delay from which one batch at a time would leave
	// most of the allowed load unused.
	distantRoundTrip = 2 * time.Millisecond
	mostInFlight     = 16
	// batchSpacing lets the server finish one batch, and turn to its other
	// clients, before the next arrives.
	batchSpacing = MeasureTarget
	// batchOpener is the TIME that begins a batch. No other is sent in lower case.
	batchOpener = "time"
	openerBytes = "*1\r\n$4\r\n" + batchOpener + "\r\n"
)

// spacedSocket can pause between the batches of a pipeline, which go-redis
// writes in one go. An opener that is split over two writes, or imitated by a
// key's name, only moves a pause.
type spacedSocket struct {
	net.Conn
	spacing bool
	// nextBatch is the earliest time for the next opener.
	nextBatch time.Time
}

func (s *spacedSocket) space(on bool) { s.spacing, s.nextBatch = on, time.Time{} }

func (s *spacedSocket) Write(data []byte) (int, error) {
	if !s.spacing {
		return s.Conn.Write(data)
	}
	written := 0
	for written < len(data) {
		part := data[written:]
		if bytes.HasPrefix(part, []byte(openerBytes)) {
			time.Sleep(time.Until(s.nextBatch))
			s.nextBatch = time.Now().Add(batchSpacing)
		}
		if next := bytes.Index(part[1:], []byte(openerBytes)); next >= 0 {
			part = part[:1+next]
		}
		n, err := s.Conn.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

// cpuMeter corrects batch times on a narrow link. Our batches cannot have taken
// more than the processor time of the whole server.
type cpuMeter struct {
	unavailable bool
	reading     float64
	// used and timed are fading sums in seconds, because some systems count
	// processor time in coarse ticks.
	used, timed float64
}

// discount scales took down to what the reply to INFO cpu allows. It reports
// whether the server may have been busy for all of that time.
func (m *cpuMeter) discount(took []time.Duration, reply *redis.StringCmd) bool {
	info := serverinfo.ParseInfo(reply.Val())
	system, hasSystem := info.Float("used_cpu_sys")
	user, hasUser := info.Float("used_cpu_user")
	if m.unavailable = !hasSystem || !hasUser; m.unavailable {
		return true
	}
	previous := m.reading
	if m.reading = system + user; previous == 0 || m.reading < previous {
		return true
	}
	const fading, leastShare = 0.8, 0.02
	m.used = fading*m.used + m.reading - previous
	m.timed = fading*m.timed + sum(took).Seconds()
	if m.used >= m.timed {
		return true
	}
	for i := range took {
		took[i] = time.Duration(float64(took[i]) * max(m.used/m.timed, leastShare))
	}
	return false
}
