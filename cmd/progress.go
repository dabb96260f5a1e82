package cmd

import (
	"time"

	"github.com/schollz/progressbar/v3"

	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
)

// redrawEvery is also the delay before the first drawing, so that a quick run
// shows no bar at all.
const redrawEvery = 200 * time.Millisecond

// showProgress draws a bar with rate and time left, if standard error is a
// terminal, until the returned function is called. That also erases the bar.
func (s *streams) showProgress(label, unit string, progress *keyspace.Progress) (stop func()) {
	if s.quiet || !s.errIsTerminal {
		return func() {}
	}
	bar := progressbar.NewOptions64(-1,
		progressbar.OptionSetWriter(s.err),
		progressbar.OptionSetDescription(label),
		progressbar.OptionSetWidth(16),
		progressbar.OptionShowCount(),
		progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionShowBytes(unit == run.UnitBytes),
		progressbar.OptionSetItsString(unit),
		func(bar *progressbar.ProgressBar) {
			if unit != run.UnitBytes {
				progressbar.OptionShowIts()(bar)
			}
		},
	)
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(redrawEvery)
		defer ticker.Stop()
		for {
			select {
			case <-stopping:
				_ = bar.Clear() // a bar that cannot be drawn harms no result
				return
			case <-ticker.C:
			}
			done := progress.Done.Load()
			// A total may be an estimate, and a bar that reaches it stops for good.
			if total := progress.Total.Load(); total > 0 && max(total, done+1) != bar.GetMax64() {
				bar.ChangeMax64(max(total, done+1))
			}
			_ = bar.Set64(done)
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
