package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// Bounds on includes, far above any real layout. Together with maxBytes they end
// files that include each other through links or many times over.
const (
	maxIncludeDepth = 32
	maxIncludes     = 10_000
)

// fileTree is the parser's view of the file system.
type fileTree struct {
	// dir is the server's working directory. Relative paths start there, not at
	// the including file, and each dir line moves it.
	dir        string
	dirAssumed bool
	// open lists the includes that are being applied, outermost first.
	open      []string
	included  int
	bytesLeft int
}

func (t *fileTree) changeDir(dir string) {
	t.dirAssumed = t.dirAssumed && !filepath.IsAbs(dir)
	t.dir = t.resolve(dir)
}

func (t *fileTree) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.dir, path)
}

// read takes a folder or a device for an empty file. The server does so too for
// a folder and /dev/null, and a pipe would never end.
func (t *fileTree) read(path string) (content, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return content{}, errors.Unwrap(err)
	}
	c, err := readFile(path, max(t.bytesLeft, 0))
	t.bytesLeft -= int(min(info.Size(), maxBytes))
	return c, err
}

type line struct {
	text  string
	place serverinfo.Place
}

// appendLines adds a file's lines. The server joins the matches of a wildcard
// with nothing between them, so a last line without a line end runs on.
func (p *parser) appendLines(lines []line, path string, c content) []line {
	place := serverinfo.Place{File: path, Line: 1}
	if c.marked {
		p.reportAt(place, serverinfo.ProblemFatal, "The file begins with a byte order mark, which the server takes for part of a name.",
			"Save it as UTF-8 without a BOM.")
	}
	for text := range strings.Lines(c.text) {
		if last := len(lines) - 1; last >= 0 && !strings.HasSuffix(lines[last].text, "\n") {
			if first := strings.TrimSpace(text); first != "" && first[0] != '#' && strings.TrimSpace(lines[last].text) != "" {
				p.reportAt(place, serverinfo.ProblemIgnored,
					fmt.Sprintf("This line is joined to the last line of %s, which has no line end.", lines[last].place.File),
					"End that file with a newline.")
			}
			lines[last].text += text
		} else {
			lines = append(lines, line{text, place})
		}
		place.Line++
	}
	return lines
}

func (p *parser) include(args []string) *objection {
	if len(args) != 1 {
		return wrongCount("exactly one path")
	}
	if p.mounts != nil {
		p.includeMounted(args[0], true)
		return nil
	}
	t := &p.files
	target := t.resolve(args[0])
	if slices.Contains(t.open, target) || len(t.open) > maxIncludeDepth {
		return &objection{"leads back to a file that is being included, or over 32 files deep", "Remove the include that makes the loop."}
	}
	p.noteAssumedDir(args[0])
	paths, objected := p.expand(args[0], target)
	if objected != nil {
		return objected
	}
	var lines []line
	for _, path := range paths {
		t.included++
		if t.included > maxIncludes {
			return &objection{reason: "goes over the limit of 10,000 included files"}
		}
		p.node.Files = append(p.node.Files, path)
		c, err := t.read(path)
		if errors.Is(err, fs.ErrNotExist) {
			return &objection{
				"names a file that does not exist here, so its settings were not read",
				"Put the file in place, or audit where the server runs. A relative path starts at the server's working directory, which " +
					"an earlier dir line changes.",
			}
		}
		if err != nil {
			return &objection{reason: "names a file that cannot be read: " + err.Error()}
		}
		lines = p.appendLines(lines, path, c)
	}
	t.open = append(t.open, target)
	leave := p.schedule.enterFile(p.since7)
	p.applyLines(lines)
	leave()
	t.open = t.open[:len(t.open)-1]
	return nil
}

func (p *parser) noteAssumedDir(path string) {
	if p.files.dirAssumed && !filepath.IsAbs(path) {
		p.note("Relative paths were looked up as if the server started in the folder of %s.", p.files.open[0])
	}
}

// expand returns the files that an include names, in the server's order.
func (p *parser) expand(written, target string) ([]string, *objection) {
	if !strings.ContainsAny(written, "*?[") {
		return []string{target}, nil
	}
	if !p.since7 {
		return nil, &objection{"has a wildcard, which works only from Redis 7.0", "Include each file by name."}
	}
	pattern := strings.ReplaceAll(written, "[!", "[^")
	if !filepath.IsAbs(pattern) {
		literal := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
		pattern = filepath.Join(literal.Replace(p.files.dir), pattern)
	}
	paths, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return filepath.Base(path)[0] == '.' && filepath.Base(pattern)[0] != '.' // as in a shell
	})
	if len(paths) == 0 {
		p.note("The include at %s:%d matches no file here. Files that it matches on the server were not read.", p.place.File, p.place.Line)
	}
	return paths, nil
}
