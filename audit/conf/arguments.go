package conf

import (
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// applyArguments reads a server's command line. The first argument may name a
// redis.conf. The server turns each --name, with the values after it, into a line
// at the end of that file.
func (p *parser) applyArguments(words []manifest.Word) {
	var pending option
	flush := func() {
		if pending.name != "" || len(pending.values) > 0 {
			p.applyOption(pending)
		}
		pending = option{}
	}
	for i, word := range words {
		place := placeIn(word.File, word.Line)
		// From 7.0, what follows a bare name is its value even if it begins with --.
		awaitsValue := p.since7 && len(pending.values) == 0 && len(strings.Fields(pending.name)) == 1 && !strings.EqualFold(pending.name, "save")
		switch {
		case strings.HasPrefix(word.Text, manifest.Hole) && (i == 0 || pending.isWhole()):
			flush()
			p.forgetAll("a variable at " + at(place) + " may hold any arguments")
		case word.Text == "-" && (i == 0 || i == len(words)-1):
			p.forgetAll("the server reads settings from standard input")
		case i == 0 && !strings.HasPrefix(word.Text, "-"):
			p.place = place
			p.includeMounted(word.Text, false)
		case strings.HasPrefix(word.Text, "--") && !awaitsValue:
			flush()
			pending = option{name: word.Text[2:], place: place}
		default:
			if pending.place.File == "" {
				pending.place = place
			}
			pending.values = append(pending.values, word.Text)
		}
	}
	flush()
}

// option is a --name and the arguments after it. The name may hold values too, as in "--port 6380".
type option struct {
	name   string
	values []string
	place  serverinfo.Place
}

// isWhole reports whether the option has enough values, so that a variable after
// them could begin another option.
func (o option) isWhole() bool {
	words := append(strings.Fields(o.name), o.values[:min(len(o.values), 4)]...)
	if o.name == "" || len(words) == 0 {
		return true
	}
	switch values := words[1:]; serverinfo.Canonical(words[0]) {
	case "save":
		return len(values) >= 2 && len(o.values)%2 == 0 || slices.Equal(values, []string{""})
	case "replicaof", "rename-command":
		return len(values) >= 2
	case "client-output-buffer-limit":
		return len(values) >= 4
	default:
		return len(values) >= 1
	}
}

// swallowsPassword reports whether a setting's values include the name of a secret and more.
func (o option) swallowsPassword() (name string, swallows bool) {
	firstLine, _, _ := strings.Cut(o.name, "\n")
	words := strings.Fields(strings.ToLower(firstLine + " " + strings.Join(o.values, " ")))
	if len(words) < 3 || !isSetting(words[0]) || serverinfo.IsSecret(serverinfo.Canonical(words[0])) {
		return "", false
	}
	return words[0], slices.ContainsFunc(words[1:len(words)-1], func(word string) bool {
		word = strings.TrimLeft(word, "-")
		return isSetting(word) && serverinfo.IsSecret(serverinfo.Canonical(word))
	})
}

func (p *parser) applyOption(o option) {
	p.place, p.inArguments = o.place, true
	defer func() { p.inArguments = false }()
	if o.name == "" {
		if p.gaps.all == "" { // else they may belong to an option in a variable
			p.report(serverinfo.ProblemFatal, "An argument is neither the first, which names a redis.conf, nor the value of an --option.",
				"Put the redis.conf first, and begin each setting with --.")
		}
		return
	}
	if name, swallows := o.swallowsPassword(); swallows {
		// Applied, it would make the password a part of a value that findings quote.
		p.spoil(name)
		p.spoil("requirepass")
		p.report(serverinfo.ProblemFatal, name+" takes the option for a password as a part of its own value.",
			"Give "+name+" its value, and make the next --option an argument of its own.")
		return
	}
	if p.since7 && strings.EqualFold(o.name, "save") && len(o.values) == 0 {
		o.values = []string{""}
	}
	text := []byte(o.name)
	for _, value := range o.values {
		text = keyspace.AppendQuoted(append(text, ' '), []byte(value))
	}
	// A name with line ends in it, which a YAML block leaves, is several lines to the server too.
	var lines []line
	for part := range strings.Lines(string(text)) {
		lines = append(lines, line{part, o.place})
	}
	p.applyLines(lines)
}

// inArgumentTerms rewords the advice on a refused line for an argument.
func inArgumentTerms(fix string) string {
	switch {
	case strings.HasPrefix(fix, "Move the comment"):
		return "Move the comment out of the command: inside a YAML string, # and what follows it are arguments."
	case strings.HasPrefix(fix, "Separate name and value"), strings.HasPrefix(fix, "Give each setting"):
		return "Write --name and its value as two arguments, with no = between them."
	case strings.HasPrefix(fix, "Put a value that has spaces"):
		return "Give it one value, and begin the next setting with --. A redis.conf must be the first argument."
	}
	return strings.NewReplacer("emove the line", "emove the argument", "a loadmodule line", "--loadmodule").Replace(fix)
}
