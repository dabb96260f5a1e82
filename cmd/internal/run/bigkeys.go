package run

import (
	"context"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
)

// Bigkeys lists the top largest keys in some order, and counts all that are over the limits.
func Bigkeys(ctx context.Context, q Request, top int, order bigkey.Order) (*render.Report, error) {
	return q.run(ctx, "bigkeys", func(j *job) error {
		if err := j.open(j.Sources); err != nil {
			return err
		}
		largest := bigkey.NewTop(top, order, j.limits())
		summary, err := j.walkWithSizeRules(largest)
		if err != nil {
			return err
		}
		j.report.Bigkeys = &render.Bigkeys{Largest: *largest.Result(summary.Scale())}
		return nil
	})
}
