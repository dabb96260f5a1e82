package cmd

import (
	"github.com/spf13/cobra"

	"redisops/lazydelete"
)

func newDeleteCommand(s *streams) *cobra.Command {
	c := s.newChangeVerb(&cobra.Command{
		Use:   "delete SERVER [KEY...]",
		Short: "Delete keys of any size without blocking the server",
		Long: `Delete keys of any size without blocking the server.

Choose keys by name, by pattern or from a list, in one database. A KEY is an
exact name, never a glob. You see the plan first, and only its keys are
deleted. A key that no longer matches your filters when its turn comes is kept.

A small key takes one UNLINK. A large collection is first hidden (renamed to
KEY:redisops-...), then emptied in short commands. So readers never see half of
it, and new writes to its name are safe. If the run stops, --resume finishes
it.

` + serverHelp,
		Example: `  redisops delete localhost:6379 shop:orders:by-time --db 0 --dry-run
  redisops delete localhost:6379 --db 0 --match 'shop:cart:*' --backup carts.resp
  redisops delete localhost:6379 --resume`,
	})
	flags, options := c.flags, &c.options
	flags.StringVar(&options.Members, "members", "", "remove only the fields or members that match this `glob`, and keep the keys")
	flags.StringVar(&options.Backup, "backup", "", "first save everything to this new `file`, for redisops restore")
	flags.StringVar((*string)(&options.Method), "method", string(lazydelete.Auto),
		"`how` to delete: auto, scan (every hash, set and sorted set in steps) or unlink (one UNLINK per key)")
	flags.BoolVar(&options.InPlace, "in-place", false,
		"empty keys without hiding them, if the server refuses to rename; unsafe while clients use them")
	c.addLimits()
	return c.finish("members", "method", "in-place")
}
