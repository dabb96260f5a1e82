package render

import (
	"regexp"
	"strings"
	"testing"

	"redisops/bigkey"
)

func TestMetricsCountKeysThatMayBeBig(t *testing.T) {
	t.Parallel()
	bigkeys, memory := New("bigkeys", "test"), New("memory", "test")
	bigkeys.Bigkeys = &Bigkeys{bigkey.Largest{OverLimits: bigkey.OverLimits{Unjudged: 7}}}
	memory.Memory = &Memory{Breakdown: bigkey.Breakdown{Big: bigkey.BigList{Unjudged: 7}}}
	for _, r := range []*Report{bigkeys, memory} {
		var text strings.Builder
		if err := Prometheus.Write(&text, r, Terminal{}); err != nil {
			t.Fatal(err)
		}
		if !regexp.MustCompile(`(?m)^redisops_bigkeys_unjudged\{.*\} 7$`).MatchString(text.String()) {
			t.Errorf("%s passes unmeasured keys for small ones:\n%s", r.Verb, &text)
		}
	}
}
