package cmd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

// sizeValue is a flag that takes bytes with the units of redis.conf.
type sizeValue int64

func (v *sizeValue) Type() string { return "size" }

func (v *sizeValue) String() string {
	if *v == 0 {
		return "0"
	}
	return strings.ToLower(strings.NewReplacer(".0 ", "", " ", "", "i", "").Replace(keyspace.FormatSize(int64(*v))))
}

func (v *sizeValue) Set(text string) error {
	size, err := keyspace.ParseSize(text)
	*v = sizeValue(size)
	return err
}

// ramValue is a size that a server can run in. A smaller one has lost its unit.
type ramValue struct{ *sizeValue }

func (v ramValue) Set(text string) error {
	const least = 1 << 20
	if err := v.sizeValue.Set(text); err != nil || *v.sizeValue == 0 || *v.sizeValue >= least {
		return err
	}
	return fmt.Errorf(`no server runs in %s of RAM: add the unit, as in "8gb" or "512mb"`, keyspace.FormatSize(int64(*v.sizeValue)))
}

// durationValue is a flag that takes a length of time over 0, up to days and years.
type durationValue time.Duration

func (v *durationValue) Type() string { return "duration" }

func (v *durationValue) String() string {
	if *v == 0 {
		return "0"
	}
	return keyspace.FormatDuration(time.Duration(*v))
}

func (v *durationValue) Set(text string) error {
	d, err := keyspace.ParseDuration(text)
	*v = durationValue(d)
	return err
}

// countValue is a flag that takes a whole number, 0 or more.
type countValue int64

func (v *countValue) Type() string   { return "N" }
func (v *countValue) String() string { return strconv.FormatInt(int64(*v), 10) }

func (v *countValue) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return errors.New("use a whole number, 0 or more")
	}
	*v = countValue(n)
	return nil
}

// percentValue is a flag that takes a whole percentage, with or without the sign.
type percentValue struct {
	percent     *int
	least, most int
}

func (percentValue) Type() string     { return "percent" }
func (v percentValue) String() string { return strconv.Itoa(*v.percent) + "%" }

func (v percentValue) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSuffix(text, "%"))
	if err != nil || n < v.least || n > v.most {
		return fmt.Errorf("use a whole number from %d to %d, in percent, as in 10%%", v.least, v.most)
	}
	*v.percent = n
	return nil
}

// severityValue is a flag that takes a severity or "never".
type severityValue rule.Severity

func (v *severityValue) Type() string   { return "severity" }
func (v *severityValue) String() string { return rule.Severity(*v).String() }
func (v *severityValue) Set(text string) error {
	return (*rule.Severity)(v).UnmarshalText([]byte(text))
}

// databaseValue is a flag that takes a database's number, and is nil until it does.
type databaseValue struct{ db **int }

func (databaseValue) Type() string { return "N" }

func (v databaseValue) String() string {
	if *v.db == nil {
		return ""
	}
	return strconv.Itoa(**v.db)
}

func (v databaseValue) Set(text string) error {
	var n countValue
	err := n.Set(text)
	*v.db = new(int(n))
	return err
}
