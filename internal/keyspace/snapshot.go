package keyspace

// SnapshotCost is what a snapshot over replication took from its server. Nil is unknown.
type SnapshotCost struct {
	// ForkMS is how long the fork kept the server from answering anyone.
	ForkMS *float64 `json:"fork_pause_ms"`
	// Bytes were sent in Seconds, which leave out the server's delay.
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
	// MainThreadSeconds includes what the server did for other clients meanwhile.
	MainThreadSeconds *float64 `json:"main_thread_seconds"`
	// CopiedBytes is the RAM that the child took beside the server's own.
	CopiedBytes *int64 `json:"copied_bytes"`
}
