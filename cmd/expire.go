package cmd

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"redisops/lazydelete"
)

func newExpireCommand(s *streams) *cobra.Command {
	c := s.newChangeVerb(&cobra.Command{
		Use:   "expire SERVER [KEY...] --ttl DURATION",
		Short: "Give a TTL to keys that have none",
		Long: `Give a TTL to the selected keys that have none, in one database. A key that has
a TTL keeps it, even if it got it a moment ago. Each TTL is a little longer than
--ttl, by a different amount, so that the keys do not all expire at once.

Keys are chosen as for delete, and the plan is shown first.

` + serverHelp,
		Example: `  redisops expire localhost:6379 --db 0 --pattern 'web:session:{uuid}' --ttl 24h --dry-run
  redisops expire localhost:6379 --db 0 --match 'cache:*' --ttl 6h --shorten --backup ttls.resp
  redisops expire localhost:6379 --resume`,
	})
	expiring := &lazydelete.Expiring{Jitter: lazydelete.DefaultJitter}
	c.options.Expire = expiring
	c.flags.Var((*durationValue)(&expiring.TTL), "ttl", "the least time that a key has left, such as 90m, 24h or 30d")
	c.flags.Var((*shareValue)(&expiring.Jitter), "jitter", "lengthen each TTL by up to this much")
	c.flags.BoolVar(&expiring.Shorten, "shorten", false, "also lower the TTLs that are longer; none is ever lengthened")
	c.flags.BoolVar(&expiring.AllowEvictions, "allow-evictions", false, "go on where the TTLs do not fit under maxmemory")
	c.flags.StringVar(&c.options.Backup, "backup", "", "record the changes in this new `file`, with which redisops restore undoes them")
	return c.finish("ttl", "jitter", "shorten", "allow-evictions")
}

// shareValue is a flag that takes a share, written in percent.
type shareValue float64

func (v *shareValue) Type() string   { return "percent" }
func (v *shareValue) String() string { return strconv.FormatFloat(100*float64(*v), 'g', 6, 64) + "%" }

func (v *shareValue) Set(text string) error {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || !hasSign && percent > 0 && percent < 1 { // 0.1 could be meant as a tenth
		return errors.New("write it in percent, as in 10%")
	}
	*v = shareValue(percent / 100)
	return nil
}
