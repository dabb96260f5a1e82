package keyspace

import "time"

// LastInstant is the end of the year 9999 in Unix milliseconds. A server takes
// later expiries, but RFC 3339 cannot write them.
const LastInstant = 253402300799999

// AppendInstant writes Unix milliseconds as RFC 3339 with three decimals. It
// uses the standard layout, which package time formats several times faster.
func AppendInstant(dst []byte, unixMilli int64) []byte {
	ms := min(max(unixMilli, 0), LastInstant)
	dst = time.Unix(ms/1000, 0).UTC().AppendFormat(dst, time.RFC3339)
	return append(dst[:len(dst)-1], '.', byte('0'+ms/100%10), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}
