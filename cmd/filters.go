package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
)

// filterFlags select keys in the same way on every verb.
type filterFlags struct {
	command             *cobra.Command
	match               string
	patterns            patternFlags
	types               []string
	db                  countValue
	minSize             sizeValue
	withTTL, withoutTTL bool
}

func (f *filterFlags) register(command *cobra.Command) {
	f.command = command
	flags := command.Flags()
	flags.StringVar(&f.match, "match", "", "only keys whose name fits this `glob`, by the rules of SCAN")
	f.patterns.register(command)
	flags.StringSliceVar(&f.types, "type", nil, "only keys of these `types`: string, list, set, zset, hash, stream, array, module")
	flags.Var(&f.db, "db", "only this database")
	flags.Var(&f.minSize, "min-size", "only keys that take at least this much memory, such as 100kb")
	flags.BoolVar(&f.withTTL, "with-ttl", false, "only keys that expire")
	flags.BoolVar(&f.withoutTTL, "without-ttl", false, "only keys that never expire")
	command.MarkFlagsMutuallyExclusive("with-ttl", "without-ttl")
}

// build returns the filter, and the flags behind it as they would be typed.
func (f *filterFlags) build() (filter keyspace.Filter, typed keyspace.Selection, err error) {
	if f.command.Flags().Changed("match") {
		if f.match == "" {
			return filter, typed, errors.New("--match is empty, perhaps from an unset variable: give a glob such as 'shop:cart:*'")
		}
		glob, err := keyspace.ParseName(f.match)
		if err != nil {
			return filter, typed, fmt.Errorf("--match: %w", err)
		}
		filter.Match = keyspace.NewGlob(string(glob))
		typed.Match = keyspace.Spell(glob)
	}
	typed.Pattern, err = f.patterns.narrow(&filter)
	if err != nil {
		return filter, typed, err
	}
	for _, name := range f.types {
		t, err := keyspace.ParseType(name)
		if err != nil {
			return filter, typed, fmt.Errorf("--type: %w", err)
		}
		filter.Types = append(filter.Types, t)
	}
	if f.command.Flags().Changed("db") {
		filter.DB = new(int(f.db))
	}
	filter.MinBytes = int64(f.minSize)
	switch {
	case f.withTTL:
		filter.Expires = new(true)
	case f.withoutTTL:
		filter.Expires = new(false)
	}
	typed.Declared, typed.Types, typed.DB, typed.MinBytes, typed.Expires = f.patterns.declare, filter.Types, filter.DB, filter.MinBytes, filter.Expires
	return filter, typed, nil
}

// mixUps explains why no key was selected, if a glob and a row of `memory` seem
// to have changed places. Either could be meant literally, so neither is refused.
func (f *filterFlags) mixUps() (notes []string) {
	if strings.Contains(f.patterns.selected, "*") {
		notes = append(notes, "--pattern takes a row of `redisops memory`; for a glob, use --match.")
	}
	if strings.Contains(f.match, "{") && !strings.Contains(f.match, "*") {
		notes = append(notes, "--match takes a glob; for a row of `redisops memory`, use --pattern.")
	}
	return notes
}

// registerLimits adds the flags that say what a bigkey is.
func registerLimits(command *cobra.Command, limits *keyspace.Limits) {
	*limits = keyspace.DefaultLimits()
	flags := command.Flags()
	flags.Var((*sizeValue)(&limits.StringBytes), "string-limit", "a longer string is a bigkey")
	flags.Var((*countValue)(&limits.Elements), "element-limit", "a collection with more elements is a bigkey")
	flags.Var((*sizeValue)(&limits.CollectionBytes), "collection-limit", "a collection that takes more memory is a bigkey")
}
