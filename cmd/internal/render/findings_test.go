package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

func drawFindings(t *testing.T, format Format, result rule.Result) string {
	t.Helper()
	r := New("lint", "test")
	r.Result = &Result{Result: result, ListsSkipped: true}
	var out strings.Builder
	if err := format.Write(&out, r, Terminal{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFindingsLayout(t *testing.T) {
	t.Parallel()
	family := func(name string) rule.Finding {
		return rule.Finding{Rule: "short", Severity: rule.Low, Message: "too short", Count: 2, Pattern: name + ":{int}", Examples: []string{name + ":1"}, Suggestion: "a:" + name + ":1", Fix: "Rename."}
	}
	known, accepted := family("old"), family("legacy")
	known.Baselined, accepted.SuppressedBecause = true, "being retired"
	got := drawFindings(t, Table, rule.Result{
		Findings: []rule.Finding{
			{
				Rule: "risky", Severity: rule.Critical, Message: "it loses data", Location: &rule.Location{File: "redis.conf", Line: 7}, Nodes: []string{"a:1", "b:1"},
				Evidence: []string{"save off", "appendonly no"}, Why: "A restart empties it.", Fix: "Persist.", Commands: []string{"CONFIG SET appendonly yes", "# Write this in the file:", "#   appendonly yes"},
			},
			family("user"), family("cart"), known,
		},
		Suppressed: []rule.Finding{accepted},
		Skipped:    []rule.Skipped{{Rule: "x", Reason: "CONFIG is denied", Refused: true}, {Rule: "y", Reason: "CONFIG is denied", Refused: true}},
		Passed:     []string{"z"},
	})
	const want = `3 new findings: 1 critical, 2 low (1 finding in the baseline, 1 finding suppressed, 1 rule passed, 2 rules not checked)

CRITICAL  risky: it loses data
  At        redis.conf:7
  Nodes     a:1, b:1
  Evidence  save off
            appendonly no
  Why       A restart empties it.
  Fix       Persist.
  Step 1    CONFIG SET appendonly yes
  Step 2    Write this in the file:
            appendonly yes

LOW  short: too short
  Pattern  user:{int}
  Example  user:1
  Better   a:user:1
  Fix      Rename.

More findings of short
KEYS  PATTERN     BETTER NAME
   2  cart:{int}  a:cart:1

In the baseline, so these do not fail the run
SEVERITY  RULE   COUNT  WHERE
low       short      2  old:{int}

Suppressed by the policy
SEVERITY  RULE   COUNT  WHERE         REASON
low       short      2  legacy:{int}  being retired

NOT CHECKED  CONFIG is denied
  Rules  x, y
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestManyFindingsOfOneRuleStayShortExceptInCSV(t *testing.T) {
	t.Parallel()
	result := rule.Result{Skipped: []rule.Skipped{{Rule: "x", Reason: "no sizes"}}}
	for i := range 500 {
		result.Findings = append(result.Findings, rule.Finding{Rule: "short", Severity: rule.High, Count: 1, Pattern: fmt.Sprint("=k", i), Examples: []string{"=k"}})
	}
	if text := drawFindings(t, Table, result); strings.Count(text, "\n") > 25 || !strings.Contains(text, "And 489 more") {
		t.Errorf("got:\n%s", text)
	}
	if csv := drawFindings(t, CSV, result); strings.Count(csv, "\n") != 502 || strings.Contains(csv, ",=") || !strings.Contains(csv, "\nx,,skipped,") {
		t.Errorf("got:\n%s", csv)
	}
}

func TestSkippedRulesTakeOneLineAndOnlyIfAFlagWouldRunThem(t *testing.T) {
	t.Parallel()
	r := New("audit", "test")
	r.Result = &Result{Result: rule.Result{Skipped: []rule.Skipped{{Rule: "x", Reason: "needs more than one node"}}}}
	want := func(text string) {
		t.Helper()
		var out strings.Builder
		if err := Table.Write(&out, r, Terminal{}); err != nil || out.String() != text {
			t.Errorf("got %q (%v), want %q", out.String(), err, text)
		}
	}
	want("No findings (1 rule not checked)\n")
	r.Result.Skipped = append(r.Result.Skipped, rule.Skipped{Rule: "y", Needs: "--scan"}, rule.Skipped{Rule: "z", Needs: "--ram"})
	want("No findings (3 rules not checked)\n\nTo check 2 more rules, add --ram and --scan.\n")
}

func TestChangeInMemoryIsSaidInWords(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]bigkey.Change{
		"About 4.5 MiB less (75%)":          {Old: keyspace.Amount{Bytes: new(int64(6 << 20)), Estimated: true}, BytesDelta: new(int64(-9 << 19))},
		"1.0 MiB more":                      {Old: keyspace.Amount{Bytes: new(int64)}, BytesDelta: new(int64(1 << 20))},
		"No change in memory":               {BytesDelta: new(int64)},
		"The change in memory is not known": {},
	} {
		if got := describeMemoryChange(&change); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
