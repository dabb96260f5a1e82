package run

import (
	"strings"
	"testing"

	"redisops/internal/conn"
)

func TestOurShareOfEvictionsIsBounded(t *testing.T) {
	for want, impact := range map[string]conn.Impact{
		"connection can explain at most about 65 keys of those.": {Evicted: 887, KeyBytes: 1024},
		"connection can explain all of them.":                    {Evicted: 40, KeyBytes: 1024, Added: 24 << 10},
	} {
		if got := impactText(impact); !strings.HasSuffix(got, want) {
			t.Errorf("%+v: %q", impact, got)
		}
	}
	for _, impact := range []conn.Impact{{Evicted: 88_700, KeyBytes: 1024}, {Evicted: 887, KeyBytes: 1024, Negligible: 1 << 20}} {
		if got := impactText(impact); got != "" {
			t.Errorf("%+v: %q", impact, got)
		}
	}
}
