package render

import (
	"time"

	"github.com/dustin/go-humanize"

	"redisops/internal/wording"
)

const day = 24 * time.Hour

func secondsText(seconds float64) string {
	return wording.Duration(time.Duration(seconds * float64(time.Second)))
}

func count(n int64) string { return humanize.Comma(n) }
