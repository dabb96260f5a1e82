package conn

import "redisops/internal/serverinfo"

// OnlyFewCommandsFit reports whether the server has room for the nine or so
// commands that work cannot do without, but maybe not for the optional ones too.
// With less room it is at its limit whatever is sent.
func (r Room) OnlyFewCommandsFit(server Identity) bool {
	return !server.Before(7, 0) && r.Free() > 9*serverinfo.HistogramBytes && r.Free() < 32*serverinfo.HistogramBytes
}

// Frugal returns the deployment with connections that do without TIME and CLIENT.
// Their batches are timed by our clock, and their reads count as use.
func (d *Deployment) Frugal() *Deployment {
	frugal := *d
	frugal.options.frugal = true
	return &frugal
}
