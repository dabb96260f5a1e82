package cmd

import (
	"github.com/spf13/cobra"

	"redisops/lazydelete"
)

func newExpireCommand(s *streams) *cobra.Command {
	c := s.newChangeVerb(&cobra.Command{
		Use:   "expire SERVER [KEY...] --ttl DURATION",
		Short: "Give a TTL to keys that have none",
		Long: `Give a TTL to keys that have none.

Choose keys as for delete, in one database. You see the plan first. A key that
has a TTL keeps it. Each new TTL is a little longer than --ttl, by a different
amount, so that the keys do not all expire at once.

` + serverHelp,
		Example: `  redisops expire localhost:6379 --db 0 --pattern 'web:session:{uuid}' --ttl 24h
  redisops expire localhost:6379 --db 0 --match 'cache:*' --ttl 6h --backup ttls.resp
  redisops expire localhost:6379 --resume`,
	})
	expiring := &lazydelete.Expiring{Jitter: lazydelete.DefaultJitter}
	c.options.Expire = expiring
	c.flags.Var((*durationValue)(&expiring.TTL), "ttl", "the TTL to give, such as 90m, 24h or 30d")
	c.flags.Var(percentValue{&expiring.Jitter, 0, lazydelete.MostJitter}, "jitter",
		"make each TTL up to this much longer, so that keys expire at different times")
	c.flags.BoolVar(&expiring.Shorten, "shorten", false, "also shorten existing TTLs that are longer than --ttl")
	c.flags.BoolVar(&expiring.AllowEvictions, "allow-evictions", false, "go on even if the TTLs do not fit under maxmemory, so that keys are evicted")
	c.flags.StringVar(&c.options.Backup, "backup", "", "save the changes to this new `file`, so that redisops restore can undo them")
	return c.finish("ttl", "jitter", "shorten", "allow-evictions")
}
