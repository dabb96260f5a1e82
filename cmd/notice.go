package cmd

import (
	"os"
	"path/filepath"

	"redisops/internal/report"
)

// leaveNotice puts the report of a failure in place of earlier reports, which
// would pass for this run's. Only metrics are also written where there were none,
// since alerts watch for them. The file at keep holds what the next run needs.
func (o *outputs) leaveNotice(notice *report.Report, keep string) {
	if o.redact {
		notice.Redacted, notice.Gaps = true, []string{"the run's error message says why"} // it may quote a pattern
	}
	notice.Name = o.name
	notice.Conclude(o.failOn)
	for _, d := range o.destinations {
		if d.file == nil || sameFile(d.path, keep) || filepath.Clean(d.path) == filepath.Clean(keep) {
			continue
		}
		if info, err := os.Stat(d.path); (err != nil || !info.Mode().IsRegular()) && d.format != report.Prometheus {
			continue
		}
		err := d.format.Write(d, notice, d.terminal)
		if err == nil {
			err = d.file.commit()
		}
		if err != nil {
			o.streams.warnf("redisops: %s is still an earlier run's: %v", d.path, d.failure(err))
		}
	}
}
