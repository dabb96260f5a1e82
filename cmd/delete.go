package cmd

import (
	"github.com/spf13/cobra"

	"redisops/lazydelete"
)

func newDeleteCommand(s *streams) *cobra.Command {
	c := s.newChangeVerb(&cobra.Command{
		Use:   "delete SERVER [KEY...]",
		Short: "Delete keys of any size without stalling the server",
		Long: `Delete keys by name, by pattern or from a list, in one database. The plan is
shown first, and only the keys in it are deleted. A KEY is never a glob. A key
that no longer has the type, size or TTL that it was chosen for is spared.

A small key takes one UNLINK. A large collection is renamed to a tombstone and
then drained in short commands, so readers never see half of it, and what is
written under its name afterwards survives. A journal lets --resume finish a
deletion that was cut off.

` + serverHelp,
		Example: `  redisops delete localhost:6379 shop:orders:by-time --db 0 --dry-run
  redisops delete redis://localhost:6379/0 --match 'shop:cart:*' --backup carts.resp
  redisops delete redis://localhost:6379/0 shop:reviews:rendered --members 'draft:*'
  redisops delete localhost:6379 --from bigkeys.json --yes --output receipt.json
  redisops delete localhost:6379 --resume`,
	})
	flags, options := c.flags, &c.options
	flags.StringVar(&options.Members, "members", "", "remove only the fields or members that fit this `glob`, and keep the keys")
	flags.StringVar(&options.Backup, "backup", "", "first save everything to this new `file`, for redisops restore")
	flags.StringVar((*string)(&options.Method), "method", string(lazydelete.Auto),
		"`how` to delete: auto, scan (a cursor for every hash, set and sorted set) or unlink (no draining)")
	flags.BoolVar(&options.InPlace, "in-place", false,
		"drain keys under their own names, where renaming is refused; unsafe beside readers and writers")
	c.addLimits()
	return c.finish("members", "method", "in-place")
}
