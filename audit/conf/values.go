package conf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// objection is why the server refuses a line. It completes "NAME ...".
type objection struct{ reason, fix string }

func wrongCount(want string) *objection {
	return &objection{"takes " + want, "Put a value that has spaces in double quotes, and write a unit straight after its number."}
}

// parse returns the value as CONFIG GET would print it.
func (d definition) parse(args []string) (string, *objection) {
	if d.kind == kindWords || d.kind == kindFlags {
		if len(args) == 0 {
			return "", &objection{reason: "needs a value"}
		}
	} else if len(args) != 1 {
		return "", wrongCount("exactly one value")
	}
	switch d.kind {
	case kindChoice, kindFlags:
		return d.parseChoices(args)
	case kindInteger:
		if n, err := strconv.ParseInt(args[0], 10, 64); err == nil && strconv.FormatInt(n, 10) == args[0] {
			return args[0], d.checkRange(n)
		}
		return "", &objection{reason: "must be a whole number, with no unit, sign or leading zero"}
	case kindOctal:
		if n, err := strconv.ParseUint("0"+args[0], 8, 9); err == nil {
			return strconv.FormatUint(n, 8), nil
		}
		return "", &objection{reason: "must be an octal number from 0 to 777"}
	case kindSizeOrPercent:
		if digits, ok := strings.CutSuffix(args[0], "%"); ok {
			return parsePercent(digits)
		}
		return d.parseSize(args[0])
	case kindSize:
		return d.parseSize(args[0])
	default:
		return strings.Join(args, " "), nil
	}
}

func (d definition) parseChoices(args []string) (string, *objection) {
	chosen := make([]bool, len(d.accepts))
	for _, arg := range args {
		i := slices.Index(d.accepts, strings.ToLower(arg))
		if i < 0 {
			return "", &objection{reason: "must be one of: " + strings.Join(d.accepts, ", ")}
		}
		chosen[i] = true
	}
	var values []string
	for i, choice := range d.accepts {
		if chosen[i] {
			values = append(values, choice)
		}
	}
	return strings.Join(values, " "), nil
}

func parsePercent(digits string) (string, *objection) {
	n, err := strconv.Atoi(digits)
	if err != nil || n < 0 || n > 100 || strconv.Itoa(n) != digits {
		return "", &objection{reason: "must be a size, or a percentage from 0% to 100%"}
	}
	if n == 0 {
		return "0", nil
	}
	return digits + "%", nil
}

var sizeUnits = map[string]uint64{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}

// sizeInBytes is stricter than keyspace.ParseSize, because the server is. Like
// the server it takes no digits for 0 and lets a product overflow.
func sizeInBytes(text string) (uint64, bool) {
	unitName := strings.TrimLeft(text, "0123456789")
	unit, ok := sizeUnits[strings.ToLower(unitName)]
	n, _ := strconv.ParseUint("0"+text[:len(text)-len(unitName)], 10, 64) // too large gives the largest
	return n * unit, ok
}

func (d definition) parseSize(text string) (string, *objection) {
	n, ok := sizeInBytes(text)
	if !ok {
		return "", &objection{"must be a size", "Write a whole number with one of the units k, kb, m, mb, g or gb, such as 1536mb."}
	}
	return strconv.FormatUint(n, 10), d.checkRange(int64(n)) //nolint:gosec // the server wraps around in the same way
}

func (d definition) checkRange(n int64) *objection {
	if len(d.accepts) == 0 {
		return nil
	}
	lowest, _ := strconv.ParseInt(d.accepts[0], 10, 64)
	highest, err := strconv.ParseInt(d.accepts[1], 10, 64)
	if unsigned := err != nil; unsigned && n < 0 || lowest <= n && n <= highest {
		return nil
	}
	return &objection{reason: fmt.Sprintf("must be from %s to %s", d.accepts[0], d.accepts[1])}
}

// leadingInt reads a number as C's atoi does: whatever follows the digits is dropped.
func leadingInt(text string) int64 {
	var n int64
	_, _ = fmt.Sscanf(text, "%d", &n) // no number is 0
	return n
}
