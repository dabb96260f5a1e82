package snapshot

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

// pacedChild writes a chunk of endless data in each interval.
type pacedChild struct{ interval time.Duration }

func (c pacedChild) Read(into []byte) (int, error) {
	time.Sleep(c.interval)
	return len(into), nil
}

func TestAConsumerMayNotHoldTheChildUp(t *testing.T) {
	const chunks, interval = 1000, 10 * time.Millisecond
	for _, c := range []struct {
		name     string
		perChunk time.Duration
		want     error
		within   time.Duration
	}{
		{"quicker", interval / 2, nil, chunks * interval},
		{"a little slower", interval * 3 / 2, nil, 2 * chunks * interval},
		{"much slower", interval * 20, errSlowConsumer, 4 * patience},
		{"stalled", time.Hour, errSlowConsumer, chunksAhead*interval + patience},
	} {
		synctest.Test(t, func(t *testing.T) {
			pipe, start := newReadAhead(), time.Now()
			consumed := make(chan int64)
			go func() {
				var total int64
				for chunk := make([]byte, chunkBytes); ; time.Sleep(c.perChunk) {
					n, err := pipe.Read(chunk)
					if total += int64(n); err != nil {
						consumed <- total
						return
					}
				}
			}()
			err := pipe.fill(t.Context(), io.LimitReader(pacedChild{interval}, chunks*chunkBytes))
			took := time.Since(start)
			pipe.close(err == nil)
			if !errors.Is(err, c.want) || took > c.within {
				t.Errorf("%s: %v after %v, want %v within %v", c.name, err, took, c.want, c.within)
			}
			if got := <-consumed; got != pipe.bytes || pipe.allocated > chunksAhead {
				t.Errorf("%s: %d of %d bytes arrived, in %d chunks", c.name, got, pipe.bytes, pipe.allocated)
			}
		})
	}
}
