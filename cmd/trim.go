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
		Short: "Shorten streams, sorted sets and lists",
		Long: `Shorten streams, sorted sets and lists without blocking the server.

Choose keys as for delete. You see the plan first. It removes the oldest
entries of a stream, or one end of a sorted set or list, in short commands. It
never removes more than the plan says, and never leaves fewer than --keep.
Entries stay until every consumer group has read and acknowledged them.

` + serverHelp,
		Example: `  redisops trim localhost:6379 --db 0 shop:events:orders --keep 100000 --dry-run
  redisops trim localhost:6379 --db 0 shop:orders:by-time --older-than 30d
  redisops trim localhost:6379 --db 0 shop:views:recent --keep 1000 --end right`,
	})
	trimming, keep := new(lazydelete.Trimming), countValue(0)
	c.options.Trim = trimming
	c.flags.Var(&keep, "keep", "how many elements to keep in each key")
	c.flags.Var((*durationValue)(&trimming.OlderThan), "older-than",
		"remove what is older than this, such as 12h or 30d, by a stream's IDs or a sorted set's scores")
	c.flags.StringVar((*string)(&trimming.End), "end", "",
		"with --keep: which `end` of a list or sorted set to remove: left (the lowest scores) or right")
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
