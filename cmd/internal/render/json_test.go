package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/bigkey"
	"redisops/internal/keyspace"
)

func TestBadReportsAreRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		``:                                 "not a whole JSON report",
		`[]`:                               "not a whole JSON report",
		`{"schema":1,"findings":[{}`:       "not a whole JSON report",
		`{"schema":1,"findings":[]}{}`:     "not a whole JSON report",
		`{"findings":[]}`:                  "not a redisops report",
		`{"schema":1,"findings":[7]}`:      "a damaged report",
		`{"findings":[7],"schema":99}`:     "upgrade redisops",
		`{"schema":99,"findings":{"a":1}}`: "upgrade redisops",
	} {
		if _, err := Load(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestReportSurvivesSaving(t *testing.T) {
	t.Parallel()
	r := checkReport(3, hostileName)
	r.Growth = &Growth{Growth: bigkey.Growth{Patterns: []bigkey.PatternChange{{Pattern: "shop:{int}"}}}}
	r.Selection = keyspace.Selection{Match: `it's "*"`, Pattern: "a:{int}", Declared: []string{"a:{any}"}, DB: new(0), Expires: new(true)}
	saved := document(t, JSON, r)
	loaded, err := Load(strings.NewReader("\ufeff" + saved))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(saved, document(t, JSON, loaded)) + cmp.Diff(r.Selection, loaded.Selection); diff != "" {
		t.Error(diff)
	}
}
