package keyspace

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
	"kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "tb": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// ParseSize reads a number of bytes with the units of redis.conf, where 1mb is
// 1,048,576 and 1m is a million. It also reads what [FormatSize] writes.
func ParseSize(text string) (int64, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	digits := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	unit, known := sizeUnits[lower[len(digits):]]
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if !known || err != nil || number < 0 || number*unit >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size: write it like 512, 10kb, 1.5mb or 2gb", text)
	}
	return int64(number * unit), nil
}

// FormatSize writes a number of bytes for people, such as "1.5 MiB".
func FormatSize(bytes int64) string {
	if bytes < 0 {
		return "-" + humanize.IBytes(uint64(-bytes))
	}
	return humanize.IBytes(uint64(bytes))
}
