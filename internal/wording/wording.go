// Package wording writes counts, shares and durations for people, so that a
// figure reads the same in a finding as in the table beside it. Sizes are in
// package keyspace, which also parses them.
package wording

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Counted writes n before the words that agree with it: "1 key is", "1,200 keys are".
func Counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return humanize.Comma(n) + " " + many
}

// Plural counts a noun that takes an s.
func Plural(n int64, noun string) string { return Counted(n, noun, noun+"s") }

// Percent never rounds a part to nothing or to the whole.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1:
		return ">99.9%"
	}
	return humanize.FtoaWithDigits(100*share+0.05, 1) + "%"
}

// Duration is [Seconds], with fractions below a minute.
func Duration(d time.Duration) string {
	if d < time.Second {
		return humanize.FtoaWithDigits(d.Seconds()*1000, 1) + "ms"
	}
	if d < time.Minute {
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	}
	return Seconds(int64(d / time.Second))
}

// Seconds writes a length of time in its one or two largest units, such as "2h5m".
func Seconds(n int64) string { return string(AppendSeconds(nil, n)) }

var units = [...]struct {
	seconds int64
	letter  byte
}{{365 * 86400, 'y'}, {86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}}

// AppendSeconds appends [Seconds] to dst.
func AppendSeconds(dst []byte, n int64) []byte {
	first := 0
	for first < len(units)-1 && n < units[first].seconds {
		first++
	}
	unit := units[first]
	dst = append(strconv.AppendInt(dst, n/unit.seconds, 10), unit.letter)
	if rest := n % unit.seconds; first+1 < len(units) && rest >= units[first+1].seconds {
		unit = units[first+1]
		dst = append(strconv.AppendInt(dst, rest/unit.seconds, 10), unit.letter)
	}
	return dst
}

// Moment writes a time with its distance from now, unless that is unknown.
func Moment(t, now time.Time) string {
	return t.UTC().Format("2006-01-02 15:04:05 UTC") + Distance(t, now)
}

// Distance says how far t is from now, in brackets after a space. It is empty if either time is unknown.
func Distance(t, now time.Time) string {
	switch {
	case t.IsZero() || now.IsZero():
		return ""
	case t.Sub(now).Abs() < time.Second: // a dump's clock has whole seconds
		return " (just now)"
	case t.After(now):
		return " (in " + Duration(t.Sub(now)) + ")"
	}
	return " (" + Duration(now.Sub(t)) + " ago)"
}

// Printable escapes whatever in s could steer a terminal, as is needed
// for paths and for the words of a server. Spelled key names pass unchanged.
func Printable(s string) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return s
	}
	var escaped strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return escaped.String()
}

// Numbers lists numbers as they are, such as those of databases: "0, 1, 15".
func Numbers(list []int) string {
	words := make([]string, len(list))
	for i, n := range list {
		words[i] = strconv.Itoa(n)
	}
	return strings.Join(words, ", ")
}

// Some lists names, or the first few of many.
func Some(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
