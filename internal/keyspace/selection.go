package keyspace

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Selection is the user's choice of keys as plain data, from which a [Filter] is
// made. The zero value chooses every key.
type Selection struct {
	// Match is a glob and Pattern a row of `memory`, both in the key spelling.
	Match, Pattern string
	// Declared are the user's own patterns, which decide what a row holds.
	Declared []string
	Types    []Type
	// DB is nil for every database.
	DB       *int
	MinBytes int64
	// Expires chooses keys with (true) or without (false) a TTL; nil, both.
	Expires *bool
	// Idle, if not 0, chooses keys that nothing has used for at least so long.
	Idle time.Duration
}

// IsZero reports whether every key is chosen.
func (s Selection) IsZero() bool { return len(s.Flags()) == 0 }

// WholeDatabases reports whether each database is either chosen whole or left out.
func (s Selection) WholeDatabases() bool {
	s.DB = nil
	return s.IsZero()
}

// Same reports whether two selections choose keys in the same way.
func (s Selection) Same(other Selection) bool {
	distinct := func(flags []string) []string { return slices.Compact(slices.Sorted(slices.Values(flags))) }
	return slices.Equal(distinct(s.Flags()), distinct(other.Flags()))
}

// Masked returns the selection with mask in place of all that may hold a key name.
func (s Selection) Masked(mask string) Selection {
	if s.Match != "" {
		s.Match = mask
	}
	if s.Pattern != "" {
		s.Pattern = mask
	}
	s.Declared = slices.Repeat([]string{mask}, len(s.Declared))
	return s
}

// NamesID tells apart selections that are alike once masked. It is too short to give a name away, and empty if they select by none.
func (s Selection) NamesID() string {
	if s.Match == "" && s.Pattern == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(s.String()))
	return hex.EncodeToString(sum[:2])
}

// Flags writes the selection as it would be typed. Declared patterns choose no
// key by themselves, so they stand only beside a Pattern.
func (s Selection) Flags() (flags []string) {
	if s.Match != "" {
		flags = append(flags, "--match "+ShellWord(s.Match))
	}
	if s.Pattern != "" {
		flags = append(append(flags, "--pattern "+ShellWord(s.Pattern)), s.DeclareFlags()...)
	}
	for _, t := range s.Types {
		flags = append(flags, "--type "+t.String())
	}
	if s.DB != nil {
		flags = append(flags, "--db "+strconv.Itoa(*s.DB))
	}
	if s.MinBytes > 0 {
		flags = append(flags, "--min-size "+strconv.FormatInt(s.MinBytes, 10))
	}
	if s.Expires != nil && *s.Expires {
		flags = append(flags, "--with-ttl")
	} else if s.Expires != nil {
		flags = append(flags, "--without-ttl")
	}
	if s.Idle > 0 {
		flags = append(flags, "--idle "+FormatDuration(s.Idle))
	}
	return flags
}

// DeclareFlags writes the declared patterns as they would be typed.
func (s Selection) DeclareFlags() (flags []string) {
	for _, declared := range s.Declared {
		flags = append(flags, "--declare "+ShellWord(declared))
	}
	return flags
}

func (s Selection) String() string { return strings.Join(s.Flags(), " ") }

// MarshalJSON writes the stored form, which is the list of [Selection.Flags].
func (s Selection) MarshalJSON() ([]byte, error) { return json.Marshal(s.Flags()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Selection) UnmarshalJSON(data []byte) error {
	var flags []string
	if err := json.Unmarshal(data, &flags); err != nil {
		return err
	}
	for _, flag := range flags {
		if err := s.load(flag); err != nil {
			return fmt.Errorf("the filter %s: %w", flag, err)
		}
	}
	return nil
}

func (s *Selection) load(flag string) (err error) {
	name, value, _ := strings.Cut(flag, " ")
	if quoted, isQuoted := strings.CutPrefix(value, "'"); isQuoted {
		value = strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), `'\''`, "'")
	}
	switch name {
	case "--match":
		s.Match = value
	case "--pattern":
		s.Pattern = value
	case "--declare":
		s.Declared = append(s.Declared, value)
	case "--type":
		s.Types = append(s.Types, TypeOf(value))
	case "--db":
		s.DB = new(int)
		*s.DB, err = strconv.Atoi(value)
	case "--min-size":
		s.MinBytes, err = strconv.ParseInt(value, 10, 64)
	case "--with-ttl", "--without-ttl":
		s.Expires = new(name == "--with-ttl")
	case "--idle":
		s.Idle, err = ParseDuration(value)
	default:
		err = errors.New("only a later redisops knows it")
	}
	return err
}
