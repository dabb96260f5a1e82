package conf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// doubt is a name that the release does not have.
type doubt struct {
	message, fix string
	place        serverinfo.Place
	// forModule says that the server would offer the name to its modules.
	forModule bool
	// inNoVersion says that naming another version would not help.
	inNoVersion bool
}

func (p *parser) addDoubt(d doubt) {
	if p.inArguments {
		d.fix = inArgumentTerms(d.fix)
	}
	d.place = p.place
	if len(p.doubts) < maxProblems {
		p.doubts = append(p.doubts, d)
	}
}

// judgeDoubts calls a name fatal only when no module or other version could accept it.
func (p *parser) judgeDoubts() {
	for _, d := range p.doubts {
		switch {
		case d.forModule && p.hasModules:
			p.reportAt(d.place, serverinfo.ProblemUnknown, d.message+" The server starts only if a loaded module provides it.", d.fix)
		case p.exact || d.inNoVersion:
			p.reportAt(d.place, serverinfo.ProblemFatal, d.message, d.fix)
		default:
			p.reportAt(d.place, serverinfo.ProblemUnknown, d.message+" A server without it does not start.", d.fix)
		}
	}
}

// unknownName reports a line whose first word the release does not have.
func (p *parser) unknownName(name string, args []string) {
	if end := strings.IndexAny(name, "=:\u00a0"); end > 0 && isDirective(name[:end]) {
		p.spoil(name[:end])
		p.report(serverinfo.ProblemFatal, name[:end]+" is not followed by a plain space.", "Separate name and value with a space alone.")
		return
	}
	if len(args) == 0 && p.inArguments {
		p.report(serverinfo.ProblemFatal, "An argument that begins with -- is not a setting, and has no value.", "Correct or remove it.")
		return
	}
	if len(args) == 0 {
		p.report(serverinfo.ProblemFatal, "The line is one word that is not a setting.",
			"Give each setting and its value on one line, and begin a comment with #.")
		return
	}
	if len(p.doubts) == maxProblems {
		return
	}
	d := doubt{forModule: p.release.product.AtLeast(8, 0) || p.since7 && strings.Contains(name, ".")}
	if isSetting(name) {
		d.message, d.fix = fmt.Sprintf("%s does not have the setting %s.", p.release, name), p.otherSpelling(name)
		p.addDoubt(d)
		return
	}
	nearest := p.release.nearestName(name)
	shown := "that this line names"
	if nearest != "" || !p.afterSecret && looksLikeSetting(name, args) {
		shown = name
	}
	d.message = fmt.Sprintf("No known version of Redis or Valkey has the setting %s.", shown)
	d.fix = "Correct the name or remove the line. If a module provides the setting, load it with a loadmodule line."
	if nearest != "" {
		d.fix = fmt.Sprintf("Write %s, if that is meant.", nearest)
	}
	// A version that is newer than the table may have settings of its own.
	isNewer := slices.Compare(p.node.Product.Version[:2], newestRelease(p.node.Product.Valkey).product.Version[:2]) > 0
	d.inNoVersion = nearest != "" || !isNewer
	p.addDoubt(d)
}

var settingShape = regexp.MustCompile(`^[a-z]{2,20}[0-9]?([-_.][a-z0-9]{1,20}){1,8}$|^([a-z]{2,20})$`)

// looksLikeSetting reports whether an unknown word may be repeated in a message.
// It could be part of a password that slipped onto a line of its own.
func looksLikeSetting(name string, args []string) bool {
	match := settingShape.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	_, isNumber := sizeInBytes(args[0])
	isSwitch := slices.Contains([]string{"yes", "no", "on", "off", "true", "false"}, strings.ToLower(args[0]))
	isOneWord := match[2] != ""
	return !isOneWord || isNumber || isSwitch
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
