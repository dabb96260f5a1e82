package cmd

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestShowWritesTheReportsOfTheFirstReleaseInEveryFormat(t *testing.T) {
	t.Parallel()
	const documents = "txt json html md prom"
	for verb, extensions := range map[string]string{
		"bigkeys": documents + " csv", "memory": documents + " csv", "diff": documents + " csv", "check": documents + " csv xml sarif",
		"lint": documents + " csv xml sarif", "inspect": documents, "delete": documents, "restore": documents,
	} {
		saved, err := filepath.Abs(filepath.Join("testdata", "released", verb+".json"))
		if err != nil {
			t.Fatal(err)
		}
		dir, exit := t.TempDir(), map[string]int{"diff": exitPartial}[verb]
		args := []string{"show", saved, "--all", "--output", "-"}
		for extension := range strings.FieldsSeq(extensions) {
			args = append(args, "--output", "out."+extension)
		}
		plain, redacted := runIn(t, dir, exit, args...), runIn(t, dir, exit, append(args, "--redact")...)
		name := regexp.MustCompile(`(shop:cart|job:lock|user|shop:events):\d+\s`)
		if !name.MatchString(plain) && verb != "diff" || name.MatchString(redacted) {
			t.Errorf("%s: want key names only in the first of:\n%.2000s\n%.2000s", verb, plain, redacted)
		}
		if again := runIn(t, dir, exit, "show", "out.json", "--all", "--redact"); !strings.HasPrefix(redacted, again[:len(again)/2]) {
			t.Errorf("%s: a second redaction changes the report:\n%s\n%s", verb, redacted, again)
		}
	}
}

func TestShowPrintsWhatTheVerbPrinted(t *testing.T) {
	t.Parallel()
	dump, dir := filepath.Join(examplesDir(), "shop.rdb"), t.TempDir()
	for _, verb := range []string{"bigkeys", "memory", "lint", "check"} {
		printed := runIn(t, dir, 0, verb, dump, "--fail-on", "never", "--output", "-", "--output", "saved.json")
		if shown := runIn(t, dir, 0, "show", "saved.json"); shown+"Wrote saved.json\n" != printed {
			t.Errorf("%s printed:\n%s\nshow printed:\n%s", verb, printed, shown)
		}
	}
	runIn(t, dir, exitFindings, "check", dump, "--output", "saved.json")
	wantParts(t, runIn(t, dir, 0, "show", "saved.json"), "FAIL")
	runIn(t, dir, exitFailed, "check", "gone.rdb", "--output", "saved.json")
	wantParts(t, runIn(t, dir, exitPartial, "show", "saved.json"), "FAILED", "gone.rdb")
	wantParts(t, runIn(t, dir, exitFailed, "show", dump), "not a whole JSON report")
	runIn(t, dir, 0, "bigkeys", dump, "--output", "saved.json")
	wantParts(t, runIn(t, dir, exitFailed, "show", "saved.json", "--format", "junit"), "this report of bigkeys has none")
}
