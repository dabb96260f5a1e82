package conf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

// gaps tracks what a manifest does not tell. A variable hides one setting; a file
// that is not at hand hides all of them, until a later line sets one again.
type gaps struct {
	// all is why every setting is unknown, and reasons has the exceptions: another
	// reason, or an empty one for a setting that is known.
	all     string
	reasons map[string]string
}

func (g *gaps) reason(name string) string {
	if reason, excepted := g.reasons[name]; excepted {
		return reason
	}
	return g.all
}

// learn records a line that sets name. Lines that only add to a setting leave it unknown.
func (g *gaps) learn(name string, args []string) {
	adds := name == "client-output-buffer-limit" || name == "save" && !slices.Equal(args, []string{""})
	if !adds {
		g.reasons[serverinfo.Canonical(name)] = ""
	}
}

func at(place serverinfo.Place) string {
	if place.File == "-" {
		return fmt.Sprintf("line %d", place.Line)
	}
	return fmt.Sprintf("%s:%d", place.File, place.Line)
}

// forgetAll takes note of lines or arguments that cannot be read, and could set anything.
func (p *parser) forgetAll(reason string) {
	p.gaps = gaps{all: reason, reasons: map[string]string{}}
	p.hasModules, p.mounts.dir = true, ""
	p.note("Its settings are unknown, except those in later arguments or lines: %s.", reason)
}

// skipsVariable deals with a line that has a variable in it, and reports whether
// that leaves nothing to apply.
func (p *parser) skipsVariable(name string, words []string) bool {
	hasHole := func(word string) bool { return strings.Contains(word, manifest.Hole) }
	hidesRule := func(word string) bool { return hasHole(word) && !strings.HasPrefix(word, ">") }
	setting := serverinfo.Canonical(name)
	reason := fmt.Sprintf("%s comes from a variable or a secret, at %s", setting, at(p.place))
	switch {
	case p.mounts == nil || !slices.ContainsFunc(words, hasHole):
		return false
	case hasHole(name) || name == "include":
		p.forgetAll("a variable at " + at(p.place) + " may hold any setting")
		return true
	case name == "loadmodule", name == "user" && !slices.ContainsFunc(words, hidesRule), name == "rename-command" && !hasHole(words[1]):
		return false
	case name == "user", name == "rename-command", name == "aclfile":
		p.gaps.reasons[serverinfo.UnknownUsers] = reason
	case !isSetting(name):
		return false
	case name == "dir":
		p.mounts.dir = ""
	case serverinfo.IsSecret(setting):
		p.set(name, manifest.Hole) // there is a password, though it may turn out empty or weak
	}
	p.gaps.reasons[setting] = reason
	p.note("The value of %s is unknown: it comes from a variable or a secret, at %s.", setting, at(p.place))
	return true
}

// finishGaps takes what is unknown out of the node.
func (p *parser) finishGaps() {
	unknown := map[string]string{}
	for name := range p.node.Settings {
		if reason := p.gaps.reason(name); reason != "" {
			unknown[name] = reason
			delete(p.node.Settings, name)
		}
	}
	if reason := cmp.Or(p.gaps.all, p.gaps.reasons[serverinfo.UnknownUsers]); reason != "" {
		unknown[serverinfo.UnknownUsers], p.node.Users = reason, nil
	}
	if p.gaps.all != "" {
		unknown[serverinfo.UnknownLines] = p.gaps.all
	}
	if len(unknown) > 0 {
		p.node.Unknown = unknown
	}
}
