package conf

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// maxProblems bounds the report on a file that is wrong throughout.
const maxProblems = 100

// parser applies the lines of a redis.conf in order. Where the server would stop
// at a line, it notes the problem and goes on, so that one run finds them all.
type parser struct {
	node    *serverinfo.Node
	release *release
	// exact says that the version was given, and is one that the table has.
	exact  bool
	since7 bool
	place  serverinfo.Place

	files    fileTree
	schedule schedule
	acl      acl
	// spoiled holds the settings of refused lines: what was meant is unknown.
	spoiled []string
	// renamed says whether a command name exists, for those that a rename changed.
	renamed map[string]bool
	// doubts are names that a module could provide. They are judged at the end,
	// since the loadmodule line may come later.
	doubts     []doubt
	hasModules bool
	// afterSecret says that the line before this one may hold a password.
	afterSecret bool

	// mounts is nil unless the lines come from a manifest.
	mounts *mounts
	gaps   gaps
	// inArguments says that the line was made from a command line's arguments.
	inArguments bool
}

func newParser(product serverinfo.Product) *parser {
	return &parser{
		node:    &serverinfo.Node{Origin: serverinfo.OriginConf, Product: product, Settings: serverinfo.Settings{}},
		renamed: map[string]bool{},
		gaps:    gaps{reasons: map[string]string{}},
	}
}

func readConf(path string, content content, options Options) (*serverinfo.Node, error) {
	if err := checkIsConf(content.text); err != nil {
		return nil, err
	}
	p := newParser(options.Product)
	p.files = fileTree{
		dir: cmp.Or(options.Dir, filepath.Dir(path)), dirAssumed: options.Dir == "",
		open: []string{filepath.Clean(path)}, bytesLeft: maxBytes - len(content.text),
	}
	p.chooseRelease(path, isForValkey(path, content.text))
	p.setDefaults()
	p.applyLines(p.appendLines(nil, path, content))
	p.finish(options.ACLFile)
	return p.node, nil
}

func (p *parser) setDefaults() {
	for name, d := range p.release.settings {
		if d.kind != kindIgnored {
			p.node.Settings.Set(name, serverinfo.Setting{Value: d.defaultValue, Default: true})
		}
	}
}

func (p *parser) chooseRelease(path string, valkey bool) {
	if product := p.node.Product; product.Known() {
		p.release = releaseFor(product)
		p.exact = p.release.String() == product.Series()
		if !p.exact {
			p.note("%s was read with the settings and defaults of %s, the closest known release to %s.", path, p.release, product.Series())
		}
	} else {
		p.release = newestRelease(valkey)
		p.node.Product, p.node.ProductAssumed = p.release.product, true
		p.note("%s was read as %s reads it. For another version, give --server-version.", path, p.release)
	}
	p.since7 = p.release.product.AtLeast(7, 0)
}

func (p *parser) applyLines(lines []line) {
	for _, l := range lines {
		if text := strings.Trim(l.text, " \t\r\n"); text != "" && text[0] != '#' {
			p.place = l.place
			p.apply(text)
		}
	}
}

func (p *parser) apply(text string) {
	words, balanced := splitWords(text, p.release.product.Valkey)
	name := ""
	if len(words) > 0 {
		name = strings.ToLower(words[0])
	}
	d, isSetting := p.release.settings[name]
	var objected *objection
	switch {
	case !balanced:
		objected = &objection{"has a quote that is not closed, or text straight after a closing quote",
			`Put the whole value in double quotes, and write a quote inside it as \".`}
	case len(words) == 0, p.skipsVariable(name, words):
	case isSetting:
		objected = p.setting(name, d, words[1:])
	case name == "include":
		objected = p.include(words[1:])
	case name == "user":
		objected = p.userLine(words[1:])
	case name == "rename-command":
		objected = p.rename(words[1:])
	case name == "loadmodule" && len(words) == 1:
		objected = &objection{reason: "needs the path of a module"}
	case name == "loadmodule":
		p.hasModules = true
	default:
		p.unknownName(name, words[1:])
	}
	if objected != nil {
		p.refuse(name, text, *objected)
	}
	lacksValue := len(words) == 1 || objected != nil
	p.afterSecret = name == "user" || lacksValue && serverinfo.IsSecret(serverinfo.Canonical(name))
}

func (p *parser) setting(name string, d definition, args []string) *objection {
	if p.since7 && len(args) == 1 && args[0] != "" && (d.kind == kindWords || d.kind == kindFlags) {
		// A list may also be one quoted string, as CONFIG SET takes it.
		args, _ = splitWords(args[0], p.release.product.Valkey)
	}
	p.gaps.learn(name, args)
	if name == "save" {
		return p.save(args)
	}
	value, objected := p.parseValue(name, d, args)
	if objected != nil {
		return objected
	}
	switch {
	case d.kind == kindIgnored:
		p.report(serverinfo.ProblemIgnored, fmt.Sprintf("%s accepts %s and ignores it.", p.release, name), "Remove the line.")
		return nil
	case d.kind == kindSize && !strings.ContainsAny(args[0], "0123456789"):
		p.report(serverinfo.ProblemIgnored, name+" has no number, which the server takes for 0.",
			"Write the size; a template's variable may have been empty.")
	case name == "dir" && p.mounts != nil:
		p.mounts.dir = p.mounts.resolve(value)
	case name == "dir":
		p.files.changeDir(value)
	}
	p.set(name, value)
	return nil
}

func (p *parser) set(name, value string) {
	p.node.Settings.Set(name, serverinfo.Setting{Value: value, Place: p.place})
}

// refuse reports a line at which the server stops. The usual slips get their own advice.
func (p *parser) refuse(name, text string, o objection) {
	switch {
	case strings.Contains(text, " #") && name != "user" || strings.Contains(text, " # ") || strings.Contains(text, "\t#"):
		o.fix = "Move the comment to a line of its own: # begins a comment only at the start of a line."
	case strings.Contains(text, "${") || strings.Contains(text, "{{") || strings.Contains(text, "<%"):
		o.fix = "Fill in the template first: the server expands no variables."
	case strings.Contains(text, " = "):
		o.fix = "Separate name and value with a space alone."
	case strings.ContainsAny(text, "“”‘’\u00a0"):
		o.fix = "Retype the line: it has typographic quotes or a non-breaking space, as pasted from a web page."
	}
	subject := "The line"
	if p.inArguments {
		subject = "The argument"
	}
	if isDirective(name) {
		subject = name
		p.spoil(name)
	}
	p.report(serverinfo.ProblemFatal, subject+" "+o.reason+".", o.fix)
}

func (p *parser) spoil(name string) {
	name = serverinfo.Canonical(name)
	if !slices.Contains(p.spoiled, name) {
		p.spoiled = append(p.spoiled, name)
	}
}

func (p *parser) finish(aclFile string) {
	settings := p.node.Settings
	if save := settings["save"]; !save.Default {
		save.Value = p.schedule.String()
		settings["save"] = save
	}
	if primary := settings["replicaof"]; primary.Value != "" && settings["cluster-enabled"].Value == "yes" && p.gaps.all == "" {
		p.reportAt(primary.Place, serverinfo.ProblemFatal, "replicaof is not allowed together with cluster-enabled yes.",
			"Remove it: a cluster node is made a replica with CLUSTER REPLICATE.")
	}
	p.finishUsers(aclFile)
	p.judgeDoubts()
	for _, name := range p.spoiled {
		delete(settings, name)
	}
	p.finishGaps()
	if len(p.node.Problems) == maxProblems {
		p.note("Only the first %d problems are listed.", maxProblems)
	}
}

func (p *parser) report(kind serverinfo.ProblemKind, message, fix string) {
	if p.inArguments {
		fix = inArgumentTerms(fix)
	}
	p.reportAt(p.place, kind, message, fix)
}

func (p *parser) reportAt(place serverinfo.Place, kind serverinfo.ProblemKind, message, fix string) {
	problem := serverinfo.Problem{Kind: kind, Message: message, Fix: fix, Place: place}
	isMilder := func(other serverinfo.Problem) bool { return other.Kind != serverinfo.ProblemFatal }
	if len(p.node.Problems) < maxProblems {
		p.node.Problems = append(p.node.Problems, problem)
	} else if i := slices.IndexFunc(p.node.Problems, isMilder); i >= 0 && kind == serverinfo.ProblemFatal {
		p.node.Problems[i] = problem // a full list must not hide that the server will not start
	}
}

func (p *parser) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); len(p.node.Notes) < maxProblems && !slices.Contains(p.node.Notes, note) {
		p.node.Notes = append(p.node.Notes, note)
	}
}
