package conn

import "redisops/internal/serverinfo"

// ClientListFits reports whether a server has room for a CLIENT LIST of so many
// clients. The command has no pages. A server that refuses writes already, and
// evicts nothing, has nothing more to lose by a long reply.
func (r Room) ClientListFits(clients int64) bool {
	const least, most = 32 << 10, 8 << 20
	bytes := clients * serverinfo.ClientLineBytes
	return bytes <= r.Budget(least, most) || r.Free() < 0 && !r.Evicts() && bytes <= most
}
