package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"redisops/cmd/internal/run"
	"redisops/lazydelete"
)

func newTrimCommand(s *streams) *cobra.Command {
	c := s.newChangeVerb(&cobra.Command{
		Use:   "trim SERVER [KEY...] --keep N | --older-than DURATION",
		Short: "Shorten streams, sorted sets and lists without stalling the server",
		Long: `Remove the oldest entries of streams, or one end of sorted sets and lists, in
short batches beside live producers and consumers. It never removes more than the
plan says, and never leaves fewer than --keep. Entries that a consumer group has
not read or not acknowledged stay.

Keys are chosen as for delete, and the plan is shown first.

` + serverHelp,
		Example: `  redisops trim localhost:6379 --db 0 shop:events:orders --keep 100000 --dry-run
  redisops trim localhost:6379 --db 0 shop:orders:by-time --older-than 30d --backup old.resp
  redisops trim localhost:6379 --db 0 shop:views:recent --keep 1000 --end right
  redisops trim localhost:6379 --resume`,
	})
	trimming, keep := new(lazydelete.Trimming), countValue(0)
	c.options.Trim = trimming
	c.flags.Var(&keep, "keep", "how many elements of each key stay")
	c.flags.Var((*durationValue)(&trimming.OlderThan), "older-than",
		"remove what is older than this, such as 12h or 30d, by a stream's IDs or a sorted set's scores")
	c.flags.StringVar((*string)(&trimming.End), "end", "",
		"with --keep: the `end` of a list or sorted set that goes, left (the lowest scores) or right")
	c.flags.BoolVar(&trimming.DropUnread, "drop-unread", false, "also remove entries that a consumer group has not read or not acknowledged")
	c.flags.StringVar(&c.options.Backup, "backup", "", "first save what is removed to this new `file`, for redisops restore")
	c.completeWith(func(context.Context, *run.Request) error {
		if c.flags.Changed("keep") {
			trimming.Keep = new(int64(keep))
		}
		return nil
	})
	return c.finish("keep", "older-than", "end", "drop-unread")
}
