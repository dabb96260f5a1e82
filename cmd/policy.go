package cmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"redisops/internal/pattern"
	"redisops/internal/rule"
	"redisops/keydesign"
)

// defaultPolicyPath is looked for in the working directory only.
const defaultPolicyPath = "redisops.toml"

// policy is the policy file in force. Without one it holds the defaults.
type policy struct {
	// path is empty if there is no file.
	path string
	// declared are the patterns that design.Contracts belong to, by index.
	declared []*pattern.Pattern
	design   keydesign.Config
	rules    rule.Policy
	// flags holds the settings that are also flags, by flag name.
	flags map[string]string
}

type policyKey struct{}

// policyOf returns the policy that a running verb is under. Settings that are
// also flags have been put into those already.
func policyOf(command *cobra.Command) *policy {
	if p, loaded := command.Context().Value(policyKey{}).(*policy); loaded {
		return p
	}
	return &policy{design: keydesign.DefaultConfig()}
}

// registerPolicy gives every verb --policy, and loads the policy before it runs.
func registerPolicy(root *cobra.Command) {
	var path string
	root.PersistentFlags().StringVar(&path, "policy", "", "policy `file`, or none (default "+defaultPolicyPath+", if the working directory has one)")
	root.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		named := command.Flags().Changed("policy")
		switch {
		case path == "none" || command.Parent() != root || command.Name() == "help" || command.Hidden:
			return nil // help and shell completion must work beside a broken policy
		case named && path == "":
			return errors.New("--policy is empty, perhaps from an unset variable: name a file, or none")
		case !named:
			path = defaultPolicyPath
		}
		p, err := loadPolicy(path)
		if !named && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		command.SetContext(context.WithValue(command.Context(), policyKey{}, p))
		return p.fillFlags(command)
	}
}

func loadPolicy(path string) (*policy, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w; name another with --policy, or give --policy none", err)
	}
	defer file.Close()
	p, err := readPolicy(file)
	if err != nil {
		return nil, fmt.Errorf("policy %s: %w", path, err)
	}
	p.path = path
	return p, nil
}

// fillFlags sets the verb's flags that were not given, so that flags win.
func (p *policy) fillFlags(command *cobra.Command) error {
	for name, value := range p.flags {
		if flag := command.Flags().Lookup(name); flag != nil && !flag.Changed {
			if err := flag.Value.Set(value); err != nil {
				return fmt.Errorf("policy %s: %s: %w", p.path, name, err)
			}
		}
	}
	return nil
}
