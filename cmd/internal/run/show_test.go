package run

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"redisops/cmd/internal/render"
)

// savedReports are those of the first release, and some of today's.
func savedReports(f *testing.F) (reports [][]byte) {
	paths, _ := filepath.Glob("../../testdata/released/*.json") // the pattern is valid
	for _, path := range paths {
		saved, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		reports = append(reports, saved)
	}
	q := NewRequest()
	q.Sources = []string{"../../../examples/shop.rdb"}
	checked, err := Check(f.Context(), q, CheckOptions{Top: 5})
	var saved bytes.Buffer
	if err != nil || render.JSON.Write(&saved, checked, render.Terminal{}) != nil {
		f.Fatal(err)
	}
	return append(reports, saved.Bytes())
}

// FuzzShow changes one member of a saved report, as an editor or jq might. The report
// must then be refused, or be written in every format.
func FuzzShow(f *testing.F) {
	reports := savedReports(f)
	member := regexp.MustCompile(`"[a-z_]+": `)
	emptied := map[string]string{`"plan": `: "null", `"group_count": `: "null", `"inspect": `: "{}", `"tree": `: "[null]", `"patterns": `: "[]"}
	for report, saved := range reports {
		for place, name := range member.FindAll(saved, -1) {
			if value, found := emptied[string(name)]; found {
				f.Add(uint8(report), uint16(place), value)
			}
		}
	}
	f.Fuzz(func(t *testing.T, report uint8, place uint16, value string) {
		saved := reports[int(report)%len(reports)]
		members := member.FindAllIndex(saved, -1)
		at := members[int(place)%len(members)][1]
		// The old value stays, under a name that no report has.
		changed := string(saved[:at]) + value + `, "was": ` + string(saved[at:])
		for _, redact := range []bool{false, true} {
			q := NewRequest()
			q.Sources, q.Stdin, q.Redact = []string{"-"}, strings.NewReader(changed), redact
			r, err := Show(q, render.View{All: redact, Top: 10})
			if err != nil {
				return
			}
			for _, format := range []render.Format{render.Table, render.JSON, render.HTML, render.Markdown, render.Prometheus} {
				if err := format.Write(io.Discard, r, render.Terminal{Width: 80}); err != nil {
					t.Errorf("%s: %v", format, err)
				}
			}
		}
	})
}
