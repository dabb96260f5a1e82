package keyspace

// StreamState sums up the consumer groups of a stream.
type StreamState struct {
	// Pending counts entries delivered but not acknowledged, over all groups.
	Pending int64
	// OldestPending is the time part of the lowest pending ID, in Unix
	// milliseconds. It holds only if Pending is positive.
	OldestPending int64
	// Slowest is the group that needs the oldest entries; nil if none is seen to
	// need any. It is never changed, so it may be kept.
	Slowest *StreamGroup
}

// StreamGroup is how far one consumer group has come.
type StreamGroup struct {
	// Name is spelled.
	Name          string `json:"name"`
	LastDelivered string `json:"last_delivered_id"`
	// Unread is nil where the server does not count it, as before Redis 7.0.
	Unread  *int64 `json:"unread"`
	Pending int64  `json:"pending"`
	// NeedsFrom is the time part of the lowest ID that it may still need.
	NeedsFrom uint64 `json:"-"`
}

// AddGroup keeps the group if it is the slowest so far.
func (s *StreamState) AddGroup(g StreamGroup) {
	if caughtUp := g.Pending == 0 && g.Unread != nil && *g.Unread == 0; !caughtUp && (s.Slowest == nil || g.NeedsFrom < s.Slowest.NeedsFrom) {
		s.Slowest = &g
	}
}
