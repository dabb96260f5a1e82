package lazydelete

import "redisops/internal/conn"

// NodeRoom is the memory that a node needs for a plan, and the memory that it has free.
type NodeRoom struct {
	Node string `json:"node"`
	// NeededBytes is an estimate, with room for the commands on their way in.
	NeededBytes int64 `json:"needed_bytes"`
	// FreeBytes is what is left under maxmemory. It is nil if there is no limit, or the server does not tell.
	FreeBytes *int64 `json:"free_bytes"`
	// Policy is maxmemory-policy, and empty if the server does not tell.
	Policy string `json:"maxmemory_policy,omitempty"`
}

// NewNodeRoom describes a node that needs so many bytes of its room.
func NewNodeRoom(node string, needed int64, room conn.Room) NodeRoom {
	n := NodeRoom{Node: node, NeededBytes: needed, Policy: room.Policy}
	if room.Limit > 0 {
		n.FreeBytes = new(max(0, room.Free()))
	}
	return n
}

// Fits reports false only if the node is known to lack the room.
func (n NodeRoom) Fits() bool { return n.FreeBytes == nil || n.NeededBytes <= *n.FreeBytes }
