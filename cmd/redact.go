package cmd

import (
	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/report"
)

// registerRedact adds --redact to a verb that prints key names.
func (f *outputFlags) registerRedact(command *cobra.Command) {
	command.Flags().BoolVar(&f.redact, "redact", false, "replace key names by their patterns, with rare words masked, for a report that leaves the team")
}

func wantsRedaction(command *cobra.Command) bool {
	wanted, _ := command.Flags().GetBool("redact") // a verb without the flag does not want it
	return wanted
}

// redactionWindow is how many keys `keys --redact` holds back, to learn their
// patterns before it writes them. That keeps its memory flat.
const redactionWindow = 50_000

// redactedRows passes keys on with their patterns for names.
type redactedRows struct {
	rows     *keyRows
	declared []*pattern.Pattern
	names    pattern.Redactor
	held     []keyspace.Key
}

func (r *redactedRows) Needs() keyspace.Needs { return r.rows.Needs() }

func (r *redactedRows) Observe(k *keyspace.Key) {
	if r.held = append(r.held, k.Clone()); len(r.held) == redactionWindow {
		r.release()
	}
}

// release writes the keys that are held. The caller releases the last ones.
func (r *redactedRows) release() {
	miner := pattern.NewMiner(r.declared...)
	for i := range r.held {
		miner.Add(r.held[i].Name)
	}
	r.names.Learn(miner.Rows())
	for _, k := range r.held {
		r.rows.Observe(new(report.RedactKey(&r.names, k)))
	}
	r.held = r.held[:0]
}
