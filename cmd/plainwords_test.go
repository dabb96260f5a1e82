package cmd

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"redisops/internal/redistest"
)

// privateWord matches the words that have a meaning only inside this code.
var privateWord = regexp.MustCompile(`(?i)\b(gaps?|(un)?judg(e|es|ed|ing)|fold(s|ed|ing)?|blam(e|es|ed|ing)|withheld|withhold(s|ing)?|` +
	`overt(ake|akes|aken|aking|ook)|tombstones?|observers?|spool(s|ed)?)\b`)

// Messages, help and rule texts are string literals, so reading those covers errors that no test provokes.
func TestUsersReadNoPrivateWords(t *testing.T) {
	t.Parallel()
	texts := sentencesInCode(t)
	archives, _ := filepath.Glob(filepath.Join("testdata", "golden", "*.txtar"))
	if len(archives) == 0 || len(texts) < 1000 {
		t.Fatalf("found only %d golden files and %d sentences", len(archives), len(texts))
	}
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			// The other formats have field names, which scripts depend on.
			if slices.Contains([]string{"pipe", "terminal", "messages", "report.md"}, file.Name) {
				texts[path+", "+file.Name] = string(file.Data)
			}
		}
	}
	for place, text := range texts {
		for line := range strings.Lines(text) {
			if word := privateWord.FindString(line); word != "" {
				t.Errorf("%s: users do not know the word %q: %s", place, word, strings.TrimSpace(line))
			}
		}
	}
}

// sentencesInCode returns the product's string literals that have a space, by their place.
func sentencesInCode(t *testing.T) map[string]string {
	t.Helper()
	sentences, files := map[string]string{}, token.NewFileSet()
	root := redistest.ProjectRoot()
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name()[0] == '.' || entry.Name() == "redistest"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := os.ReadFile(filepath.Join(root, path))
		var tokens scanner.Scanner
		tokens.Init(files.AddFile(path, -1, len(source)), source, nil, 0)
		for at, kind, literal := tokens.Scan(); kind != token.EOF; at, kind, literal = tokens.Scan() {
			if text, _ := strconv.Unquote(literal); kind == token.STRING && strings.Contains(text, " ") {
				sentences[files.Position(at).String()] = text
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sentences
}
