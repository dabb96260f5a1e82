package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	fleetVersion    = 1
	mostDeployments = 2000
)

// Deployment is one entry of a fleet file.
type Deployment struct {
	Name string
	Line int
	// Settings are its own, and those of [defaults] that it does not replace. None is empty.
	Settings []Setting
}

// Setting is one value of a fleet file, or a list of them, as text.
type Setting struct {
	Name   string
	Values []string
	Line   int
}

// Mistake words an error in the setting.
func (s Setting) Mistake(err error) error { return fmt.Errorf("line %d: %s: %w", s.Line, s.Name, err) }

// ErrPasswordInFile refuses a password in a fleet file, which tends to be shared and kept in version control.
var ErrPasswordInFile = errors.New("a password must not be in the fleet file: use password_env, password_file or password_command")

// LoadFleet reads a fleet file whose entries have a name and any of the known settings. It leaves their meaning to the caller.
func LoadFleet(path string, known []string) ([]Deployment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the fleet file: %w; `redisops fleet --help` shows one", err)
	}
	defer file.Close()
	deployments, err := readFleet(file, known)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return deployments, nil
}

func readFleet(r io.Reader, known []string) ([]Deployment, error) {
	text, err := readText(r, "a fleet file")
	if err != nil {
		return nil, err
	}
	// Before the parser, whose errors quote a little of what it cannot read.
	if line := linePrefix(text, `[ \t]*["']?(sentinel[_-])?(password|passwd|pass|auth|requirepass)["']?[ \t]*[=:]`, 0); line != "" {
		return nil, fmt.Errorf("%s%w", line, ErrPasswordInFile)
	}
	if err := checkVersion(text, fleetVersion); err != nil {
		return nil, err
	}
	f := &fleetReader{known: known, line: 1}
	for f.parser.Reset(text); f.parser.NextExpression(); {
		if err := f.take(f.parser.Expression()); err != nil {
			return nil, fmt.Errorf("line %d: %w", f.line, err)
		}
	}
	if err := f.parser.Error(); err != nil {
		return nil, err
	}
	return f.finish()
}

// fleetReader follows the file's expressions, since decoding would lose their lines.
type fleetReader struct {
	parser unstable.Parser
	known  []string
	// line is that of the byte at offset.
	line, offset int

	defaults Deployment
	entries  []Deployment
	// table is what settings go into; nil at the top level.
	table *Deployment
}

func (f *fleetReader) take(expression *unstable.Node) error {
	var parts []string
	for key := expression.Key(); key.Next(); {
		start := int(key.Node().Raw.Offset)
		f.line, f.offset = f.line+bytes.Count(f.parser.Data()[f.offset:start], []byte("\n")), start
		parts = append(parts, string(key.Node().Data))
	}
	name := strings.ReplaceAll(strings.ToLower(strings.Join(parts, ".")), "-", "_")
	switch kind := expression.Kind; {
	case kind == unstable.Table && name == "defaults":
		f.table = &f.defaults
	case kind == unstable.ArrayTable && name == "deployment":
		if len(f.entries) == mostDeployments {
			return fmt.Errorf("more than %d deployments, the limit for one fleet file: split it", mostDeployments)
		}
		f.entries = append(f.entries, Deployment{Line: f.line})
		f.table = &f.entries[len(f.entries)-1]
	case kind == unstable.Table && name == "deployment":
		return errors.New("write [[deployment]], with two brackets, above each deployment")
	case kind != unstable.KeyValue:
		return fmt.Errorf("unknown table %q: write [defaults], or [[deployment]] with two brackets", name)
	case f.table != nil:
		return f.set(name, expression.Value())
	case name != "version":
		return fmt.Errorf("%s is outside a table: put it under [defaults] or [[deployment]]", name)
	}
	return nil
}

func (f *fleetReader) set(name string, value *unstable.Node) error {
	switch {
	case name == "name" && f.table == &f.defaults:
		return errors.New("name cannot have a default: give each [[deployment]] its own")
	case name != "name" && !slices.Contains(f.known, name):
		return fmt.Errorf("unknown setting %q: %s", name, similarSettings(name, f.known))
	case f.table.has(name):
		return fmt.Errorf("%s is set twice: keep one", name)
	}
	elements := []*unstable.Node{value}
	if value.Kind == unstable.Array {
		elements = nil
		for children := value.Children(); children.Next(); {
			elements = append(elements, children.Node())
		}
	}
	setting := Setting{Name: name, Line: f.line}
	for _, element := range elements {
		switch text := string(element.Data); element.Kind {
		case unstable.Integer:
			setting.Values = append(setting.Values, strings.ReplaceAll(text, "_", ""))
		case unstable.String, unstable.Bool, unstable.Float:
			if text != "" {
				setting.Values = append(setting.Values, text)
			}
		default:
			return fmt.Errorf("%s: use text in quotes, a number, true, false, or a list of those", name)
		}
	}
	if other := f.table.Find(func(other string) bool { return areRivals(name, other) }); other != nil && setting.Values != nil {
		return fmt.Errorf("%s and %s both give the password: keep one", other.Name, name)
	}
	f.table.Settings = append(f.table.Settings, setting)
	return nil
}

func similarSettings(name string, known []string) string {
	const start = 4
	similar := slices.DeleteFunc(append([]string{"name"}, known...), func(candidate string) bool {
		return !strings.HasPrefix(candidate, name[:min(len(name), start)]) && !strings.HasSuffix(name, candidate)
	})
	if len(similar) == 0 {
		return "a deployment takes " + strings.Join(known, ", ")
	}
	return "did you mean " + strings.Join(similar, " or ") + "?"
}

// areRivals reports whether two settings are ways to give the same password.
func areRivals(a, b string) bool {
	whoseA, _, isA := strings.Cut(a, "password_")
	whoseB, _, isB := strings.Cut(b, "password_")
	return isA && isB && whoseA == whoseB
}

// Find returns the first setting that has a value and whose name is wanted, or nil.
func (d *Deployment) Find(wanted func(name string) bool) *Setting {
	if i := slices.IndexFunc(d.Settings, func(s Setting) bool { return s.Values != nil && wanted(s.Name) }); i >= 0 {
		return &d.Settings[i]
	}
	return nil
}

func (d *Deployment) has(name string) bool {
	return slices.ContainsFunc(d.Settings, func(s Setting) bool { return s.Name == name })
}

var (
	// folderName keeps a deployment's name safe as a folder and in a link.
	folderName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)
	// fleetsOwnFile is what stands beside those folders.
	fleetsOwnFile = regexp.MustCompile(`(?i)^(index|fleet)\.`)
)

func (f *fleetReader) finish() ([]Deployment, error) {
	if len(f.entries) == 0 {
		return nil, errors.New(`it has no deployment: add [[deployment]], with name = "..." and source = "..." below it`)
	}
	lines := map[string]int{}
	for i := range f.entries {
		d := &f.entries[i]
		name := d.Find(func(name string) bool { return name == "name" })
		if name == nil {
			return nil, fmt.Errorf(`line %d: this [[deployment]] has no name: add one, as in name = "sessions"`, d.Line)
		}
		d.Name = strings.Join(name.Values, " ")
		switch earlier := lines[strings.ToLower(d.Name)]; {
		case !folderName.MatchString(d.Name):
			return nil, name.Mistake(errors.New("the name is used for a folder, so use up to 64 letters, digits and - _ . and begin with a letter or digit"))
		case fleetsOwnFile.MatchString(d.Name):
			return nil, name.Mistake(errors.New("names that begin with index. or fleet. are kept for the fleet's own files: choose another"))
		case earlier > 0:
			return nil, name.Mistake(fmt.Errorf("%s is already used on line %d (letter case is ignored): choose another name", d.Name, earlier))
		}
		lines[strings.ToLower(d.Name)] = name.Line
		inherited := slices.DeleteFunc(slices.Clone(f.defaults.Settings), func(usual Setting) bool {
			return slices.ContainsFunc(d.Settings, func(own Setting) bool { return own.Name == usual.Name || areRivals(own.Name, usual.Name) })
		})
		// An empty value only takes a default away.
		d.Settings = slices.DeleteFunc(append(inherited, d.Settings...), func(s Setting) bool { return s.Values == nil || s.Name == "name" })
		if !d.has("source") {
			return nil, fmt.Errorf(`line %d: %s has no source: add a server or a dump, as in source = "localhost:6379"`, d.Line, d.Name)
		}
	}
	return f.entries, nil
}
