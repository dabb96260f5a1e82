package cmd

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sharedFlags sorts the flags that many verbs have under headings of --help, so
// that a verb's own few stand out above them.
var sharedFlags = []struct{ heading, names string }{
	{"Selecting keys", "match pattern declare type db min-size with-ttl without-ttl idle ignore-replica-reads allow-copies"},
	{"What counts as a bigkey", "string-limit element-limit collection-limit"},
	{"If a run stops or has to wait", "resume abandon run journal-dir ignore-lag retry-for"},
	{"Output and exit code", "format output name redact fail-on baseline allow-skipped allow-empty quiet policy"},
	{"Load on the server", "time-limit max-load replica sample allow-evictions snapshot ram"},
	{"Sizing a dump", "server-version allocator-quantum server-setting"},
	{"Connecting", "user askpass password-command proxy tls cacert cert key sni any-name insecure sentinel-user sentinel-askpass single-node timeout"},
}

func (s *streams) writeUsage(verb *cobra.Command) error {
	var usage strings.Builder
	fmt.Fprintf(&usage, "Usage:\n  %s\n\nExamples:\n%s\n", verb.UseLine(), verb.Example)
	listed := map[string]bool{"help": true}
	section := func(heading string, belongs func(name string) bool) string {
		flags := pflag.NewFlagSet(heading, pflag.ContinueOnError)
		flags.SortFlags = false
		verb.Flags().VisitAll(func(flag *pflag.Flag) {
			if !listed[flag.Name] && belongs(flag.Name) {
				listed[flag.Name] = true
				flags.AddFlag(flag)
			}
		})
		if !flags.HasAvailableFlags() {
			return ""
		}
		return "\n" + heading + ":\n" + flags.FlagUsagesWrapped(s.terminal.Width)
	}
	var shared strings.Builder
	for _, group := range sharedFlags {
		shared.WriteString(section(group.heading, func(name string) bool {
			isAuditFact := name == "ram" && verb.Flag("cores") != nil // on other verbs it only serves --snapshot
			return slices.Contains(strings.Fields(group.names), name) && !isAuditFact
		}))
	}
	usage.WriteString(section("Flags of "+verb.Name(), func(string) bool { return true }) + shared.String())
	_, err := io.WriteString(verb.OutOrStderr(), usage.String())
	return err
}
