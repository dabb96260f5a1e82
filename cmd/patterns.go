package cmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
)

// patternFlags select one row of `memory`, and declare rows of the user's own.
type patternFlags struct {
	command  *cobra.Command
	selected string
	declare  []string
}

func (f *patternFlags) register(command *cobra.Command) {
	f.command = command
	command.Flags().StringVar(&f.selected, "pattern", "", "only the keys of this `row` of redisops memory, such as 'shop:cart:{int}'")
	command.Flags().StringArrayVar(&f.declare, "declare", nil, "give the keys that fit this `pattern` a row of their own, such as 'cache:{any}:{rest}'; repeatable")
}

// declared returns the user's patterns in the order in which they claim keys:
// the policy's first, since its rules refer to them by index.
func (f *patternFlags) declared() ([]*pattern.Pattern, error) {
	declared := slices.Clone(policyOf(f.command).declared)
	for _, text := range f.declare {
		p, err := pattern.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("--declare: %w", err)
		}
		declared = append(declared, p)
	}
	return declared, nil
}

// newMiner returns a miner whose rows are those that --pattern selects.
func (f *patternFlags) newMiner() (*pattern.Miner, error) {
	declared, err := f.declared()
	return pattern.NewMiner(declared...), err
}

// narrow adds --pattern to a filter, and returns the flag as it would be typed.
func (f *patternFlags) narrow(filter *keyspace.Filter) (row string, err error) {
	declared, err := f.declared()
	if err != nil || !f.command.Flags().Changed("pattern") {
		return "", err
	}
	p, err := pattern.Parse(f.selected)
	if err != nil {
		return "", fmt.Errorf("--pattern: %w", err)
	}
	filter.Name = pattern.Selector(p, declared)
	return p.String(), nil
}
