package render

import (
	"time"

	"github.com/dustin/go-humanize"
)

const day = 24 * time.Hour

func count(n int64) string { return humanize.Comma(n) }
