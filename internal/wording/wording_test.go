package wording

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{Plural(0, "key"), "0 keys"}, {Plural(1, "key"), "1 key"}, {Counted(1200, "key is", "keys are"), "1,200 keys are"},
		{Percent(0), "0%"}, {Percent(0.0004), "<0.1%"}, {Percent(0.996), "99.6%"}, {Percent(0.9996), ">99.9%"}, {Percent(1), "100%"},
		{Seconds(0), "0s"}, {Seconds(3600), "1h"}, {Seconds(7505), "2h5m"}, {Seconds(400 * 365 * 86400), "400y"},
		{Duration(1500 * time.Microsecond), "1.5ms"}, {Duration(2500 * time.Millisecond), "2.5s"}, {Duration(90 * time.Second), "1m30s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
