package keyspace_test

import (
	"testing"
	"time"

	"redisops/internal/keyspace"
)

func TestDurationsAreReadAndWrittenBack(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "15m": 15 * time.Minute, "30d": 720 * time.Hour, "1D12h": 36 * time.Hour,
		"1.5h": 90 * time.Minute, "2w": 336 * time.Hour, "1y": 8760 * time.Hour, "1500ms": 1500 * time.Millisecond,
	} {
		got, err := keyspace.ParseDuration(text)
		again, _ := keyspace.ParseDuration(keyspace.FormatDuration(got))
		if err != nil || got != want || again != want {
			t.Errorf("%q gives %v, then %v (%v); want %v", text, got, again, err, want)
		}
	}
	for _, text := range []string{"", "30", "d", "-1d", "0s", "6M", "1d 2h", "30days", "300y"} {
		if got, err := keyspace.ParseDuration(text); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
