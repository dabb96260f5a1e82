package conn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"redisops/internal/keyspace"
)

const (
	// ReserveBytes is the room that a writer always leaves to a server's other clients.
	ReserveBytes = 64 << 10
	// An exchange holds from leastExchangeBytes to mostExchangeBytes in a server's buffers, as its room allows.
	leastExchangeBytes, mostExchangeBytes = 16 << 10, 4 << 20
)

// ErrNoRoom stops work before it takes more memory than a server has free.
var ErrNoRoom = errors.New("no room is left")

// TakeRoom returns nil if p can take so many bytes more, and still have spare bytes
// and the reserve free, whoever else is filling it. It reads the room again whenever
// what was taken since the last reading may have used up half.
func (l *Link) TakeRoom(ctx context.Context, p *Primary, bytes, spare int64) error {
	// What has just been unlinked is freed in the background, and takes a moment.
	const tries, pause = 5, 100 * time.Millisecond
	if p == nil {
		return nil
	}
	if p.Process == "" {
		_ = l.Ready(ctx, p) // a failure is for the commands that follow to wait out
	}
	if p.Room.Limit == 0 {
		return nil
	}
	keep := spare + ReserveBytes
	p.taken += bytes
	if 2*p.taken+keep <= p.Room.Free() {
		return nil
	}
	for range tries {
		err := l.Recheck(ctx, p)
		p.taken = bytes
		if errors.Is(err, ErrOtherServer) || errors.Is(err, ErrUnavailable) {
			return err
		}
		if bytes+keep <= p.Room.Free() {
			return nil
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: %s has %s free under maxmemory", ErrNoRoom, p.Node.Addr, keyspace.FormatSize(max(0, p.Room.Free())))
}

// IsTight reports whether a script should collect its garbage, which counts as used memory from Redis 7.4 on.
func (l *Link) IsTight() bool { return l.Budget() < 1<<20 }

// Room is that of the fullest primary met so far.
func (l *Link) Room() (fullest Room) {
	for _, p := range l.primaries {
		if p.Room.Known && (!fullest.Known || p.Room.Free() < fullest.Free()) {
			fullest = p.Room
		}
	}
	return fullest
}

// Budget is how many bytes one exchange may add to a server's memory.
func (l *Link) Budget() int64 { return l.Room().Budget(leastExchangeBytes, mostExchangeBytes) }
