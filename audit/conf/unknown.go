package conf

import (
	"fmt"
	"strings"

	"redisops/internal/serverinfo"
)

// doubt is a name that the release does not have.
type doubt struct {
	message, fix string
	place        serverinfo.Place
	// forModule says that the server would offer the name to its modules.
	forModule bool
	// misspelt says that no version has the name, and one that exists is close to it.
	misspelt bool
}

func (p *parser) addDoubt(d doubt) {
	if d.place = p.place; len(p.doubts) < maxProblems {
		p.doubts = append(p.doubts, d)
	}
}

// judgeDoubts calls a name fatal only when no module or other version could accept it.
func (p *parser) judgeDoubts() {
	for _, d := range p.doubts {
		switch {
		case d.forModule && p.hasModules:
			p.reportAt(d.place, serverinfo.ProblemUnknown, d.message+" The server starts only if a loaded module provides it.", d.fix)
		case p.exact || d.misspelt:
			p.reportAt(d.place, serverinfo.ProblemFatal, d.message, d.fix)
		default:
			p.reportAt(d.place, serverinfo.ProblemUnknown, d.message+" A server without it does not start.", d.fix)
		}
	}
}

// unknownName never repeats a word that no release knows: it could be a password
// that slipped onto a line of its own.
func (p *parser) unknownName(name string, hasValue bool) {
	if end := strings.IndexAny(name, "=:\u00a0"); end > 0 && isDirective(name[:end]) {
		p.spoil(name[:end])
		p.report(serverinfo.ProblemFatal, name[:end]+" is not followed by a plain space.", "Separate name and value with a space alone.")
		return
	}
	if !hasValue {
		p.report(serverinfo.ProblemFatal, "The line is one word that is not a setting.", "Give each setting and its value on one line, and begin a comment with #.")
		return
	}
	if len(p.doubts) == maxProblems {
		return
	}
	d := doubt{
		message:   fmt.Sprintf("The line names a setting that %s does not have.", p.release),
		fix:       "Correct the name or remove the line.",
		forModule: p.release.product.AtLeast(8, 0) || p.since7 && strings.Contains(name, "."),
	}
	if isSetting(name) {
		d.message = fmt.Sprintf("%s does not have the setting %s.", p.release, name)
		d.fix = p.otherSpelling(name)
	} else if nearest := p.release.nearestName(name); nearest != "" {
		d.fix, d.misspelt = fmt.Sprintf("Write %s, if that is meant.", nearest), true
	}
	p.addDoubt(d)
}

// otherSpelling advises on a setting that only other releases have.
func (p *parser) otherSpelling(name string) string {
	for alias := range p.release.settings {
		if serverinfo.Canonical(alias) == serverinfo.Canonical(name) {
			return fmt.Sprintf("Write %s, its name in that version.", alias)
		}
	}
	var having []string
	for _, r := range releases() {
		if _, has := r.settings[name]; has {
			having = append(having, r.String())
		}
	}
	return fmt.Sprintf("Remove the line, or name the right version with --server-version: it exists in %s.", strings.Join(having, ", "))
}
