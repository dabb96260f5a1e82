package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redisops/cmd/internal/render"
)

// The files in testdata/released are from 0.1.0, and must never be written anew.
// The golden runs use them as a baseline, as a policy and as a side of diff.

func TestReportsOfTheFirstReleaseLoadWhole(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{"bigkeys", "memory", "diff", "inspect", "lint", "audit", "check", "delete", "restore"} {
		saved, err := os.ReadFile(filepath.Join("testdata", "released", verb+".json"))
		if err != nil {
			t.Fatal(err)
		}
		r, err := render.Load(bytes.NewReader(saved))
		if err != nil {
			t.Fatalf("%s: %v", verb, err)
		}
		var again, table bytes.Buffer
		if err := render.JSON.Write(&again, r, render.Terminal{}); err != nil {
			t.Fatal(err)
		}
		kept := leavesOf(t, again.Bytes())
		for path, value := range leavesOf(t, saved) {
			if kept[path] != value {
				t.Errorf("%s: %s was %s, and is now %q", verb, path, value, kept[path])
			}
		}
		if verb == "delete" || verb == "restore" { // no golden run has these, since they need a server
			if err := render.Table.Write(&table, r, render.Terminal{}); err != nil {
				t.Fatal(err)
			}
			wantGolden(t, filepath.Join("testdata", "golden", verb+".txt"), table.Bytes())
		}
	}
}

func TestBaselinesOfTheFirstReleaseAcceptTheirFindings(t *testing.T) {
	t.Parallel()
	for _, line := range []string{
		"lint ../untidy.rdb --baseline lint.json",
		"audit redis.conf --server-version 7.4 --baseline audit.json",
	} {
		printed := runIn(t, filepath.Join("testdata", "released"), 0, append(strings.Fields(line), "--fail-on", "low")...)
		wantParts(t, printed, "No new findings")
	}
}

// Only other people's programs read these lines, so the same keys must still give the same bytes.
func TestJSONLinesAreThoseOfTheFirstRelease(t *testing.T) {
	t.Parallel()
	want := readText(t, filepath.Join(releasedDeletions, "export.jsonl"))
	if got := runIn(t, releasedDeletions, 0, "export", "before.rdb", "--quiet"); got != want {
		t.Errorf("0.1.0 wrote:\n%s\ntoday's export:\n%s", want, got)
	}
}

// leavesOf returns the plain values of a JSON document by their paths.
func leavesOf(t *testing.T, document []byte) map[string]string {
	t.Helper()
	var root any
	if err := json.Unmarshal(document, &root); err != nil {
		t.Fatal(err)
	}
	leaves := map[string]string{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for name, member := range node {
				walk(path+"."+name, member)
			}
		case []any:
			for i, element := range node {
				walk(fmt.Sprintf("%s[%d]", path, i), element)
			}
		default:
			leaves[strings.TrimPrefix(path, ".")] = fmt.Sprint(node)
		}
	}
	walk("", root)
	return leaves
}
