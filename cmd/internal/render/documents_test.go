package render

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/joshdk/go-junit"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"redisops/bigkey"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

const hostileName = "a|b`c``<script>]]>[x](y)\\\"@team:"

func sized(keys, bytes int64) keyspace.Amount { return keyspace.Amount{Keys: keys, Bytes: &bytes} }

// checkReport has one finding of each standing, and as many patterns, bigkeys,
// shards and further findings as asked for.
func checkReport(size int, name string) *Report {
	r := New("check", "1.2.3")
	r.Target.Sources, r.FailOn, r.Verdict = []string{"dump.rdb"}, rule.High, VerdictFail
	r.Check = &Check{FirstSteps: []Step{{Rule: "no-persistence", Severity: rule.Critical, Message: "Nothing is saved.", Command: "redisops audit"}}}
	r.Bigkeys = &Bigkeys{bigkey.Largest{SortedBy: bigkey.ByBytes}}
	r.Memory = &Memory{Breakdown: bigkey.Breakdown{Total: sized(int64(2*size), int64(100*size)), Balance: new(bigkey.Balance)}}
	r.Result = new(Result)
	r.Result.Result = rule.Result{
		Findings: []rule.Finding{
			{Rule: "no-persistence", Severity: rule.Critical, Message: "Nothing is saved.", Fix: "Use `appendonly yes`.", Location: &rule.Location{File: "my conf/redis.conf", Line: 7}},
			{Rule: "lazyfree-off", Severity: rule.Low, Message: "Frees block."},
			{Rule: "no-auth", Severity: rule.High, Message: "Open.", Baselined: true},
		},
		Suppressed: []rule.Finding{{Rule: "name-singleton", Severity: rule.High, Message: "Short.", SuppressedBecause: "legacy"}},
		Skipped:    []rule.Skipped{{Rule: "slow-commands", Reason: "It needs a server."}},
		Passed:     []string{"maxmemory-unset"},
	}
	for i := range size {
		family := fmt.Sprintf("%s%d:", name, i)
		shard := &keyspace.Shard{Name: fmt.Sprintf("shard%d.rdb", i), Now: time.Unix(1e9, 0), Notes: []string{fmt.Sprint("Note ", i)}}
		r.Sources = append(r.Sources, shard)
		r.Memory.Balance.Shards = append(r.Memory.Balance.Shards, bigkey.ShardRow{Shard: shard.Name, Amount: sized(2, 100)})
		r.Memory.Patterns = append(r.Memory.Patterns, bigkey.PatternRow{Pattern: family + "{int}", Amount: sized(2, 100), Types: map[string]int64{"hash": 2}})
		r.Bigkeys.Keys = append(r.Bigkeys.Keys, keyspace.Row{Key: keyspace.Key{Name: []byte(family + "1"), Shard: shard}, Big: true})
		r.Result.Findings = append(r.Result.Findings, rule.Finding{Rule: "bigkey", Severity: rule.High, Pattern: family + "{int}", Message: "Big.", Examples: []string{family + "1"}, Commands: []string{"UNLINK " + family + "1"}})
	}
	return r
}

func document(t *testing.T, format Format, r *Report) string {
	t.Helper()
	var out strings.Builder
	if err := format.Write(&out, r, Terminal{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is missing from:\n%.3000s", part, text)
		}
	}
}

func TestPageIsSmallForAnyKeyspace(t *testing.T) {
	t.Parallel()
	page := document(t, HTML, checkReport(3000, strings.Repeat(`<'&">`, 500)))
	if len(page) >= 2_000_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
	wantAll(t, page, "more findings of the rule bigkey did not fit this page", "(cut from ", `id="lazyfree-off-low-1"`, "The command is too long")
}

func TestMetricsAreBoundedAndHoldNoKeyName(t *testing.T) {
	t.Parallel()
	r := checkReport(1000, hostileName)
	r.Memory.Patterns[0].Pattern = "user:alice"
	r.Memory.Patterns[1] = bigkey.PatternRow{Pattern: "user:bob:{int}", Amount: sized(1, 100)}
	text := document(t, Prometheus, r)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text, "alice") || strings.Contains(text, "bob") {
		t.Error("a key's name is a label")
	}
	patterns, sum := families["redisops_pattern_bytes"].GetMetric(), 0.0
	for _, sample := range patterns {
		sum += sample.GetGauge().GetValue()
	}
	if len(patterns) != patternSeries+1 || sum != 100_000 || patterns[0].GetLabel()[2].GetValue() != r.Memory.Patterns[2].Pattern {
		t.Errorf("%d patterns sum to %v; the first is %v", len(patterns), sum, patterns[0])
	}
	if _, has := families["redisops_bigkeys_bytes"]; has {
		t.Error("an unknown size has a sample")
	}
	const labels = `{target="dump.rdb",verb="check"`
	wantAll(t, text, "redisops_run_complete"+labels+"} 1\n", "redisops_source_timestamp_seconds"+labels+"} 1000000000\n",
		"redisops_findings"+labels+`,severity="high"} 1001`, "redisops_new_findings"+labels+`,severity="high"} 1000`, "redisops_findings"+labels+`,severity="medium"} 0`)
}

func TestJUnitFailsAsTheRunDoes(t *testing.T) {
	t.Parallel()
	r := checkReport(1, hostileName)
	r.AddGap("shard \x1b down")
	text := document(t, JUnit, r)
	suites, err := junit.Ingest([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	outcomes := map[string]string{}
	for _, test := range suites[0].Tests {
		outcomes[test.Name] = strings.TrimSpace(fmt.Sprintln(test.Classname, test.Status, test.Properties["file"], test.Properties["line"]))
	}
	const passed, skipped = "redisops.check passed", "redisops.check skipped"
	want := map[string]string{
		"the run is complete":               "redisops.check error",
		"no-persistence":                    "redisops.check failed my conf/redis.conf 7",
		"bigkey " + hostileName + "0:{int}": "redisops.check failed",
		"lazyfree-off":                      passed, "maxmemory-unset": passed,
		"no-auth": skipped, "name-singleton": skipped, "slow-commands": skipped,
	}
	if diff := cmp.Diff(want, outcomes); diff != "" {
		t.Error(diff)
	}
	if message := suites[0].Tests[1].Message; message != "Nothing is saved." {
		t.Errorf("the failure's message is %q", message)
	}
	wantAll(t, text, `tests="8" failures="2" errors="1" skipped="3"`)
}

func TestSARIFPointsAtFileAndLine(t *testing.T) {
	t.Parallel()
	// Another program's types, so that a misspelt field is an unknown one.
	var log sarif.Report
	decoder := json.NewDecoder(strings.NewReader(document(t, SARIF, checkReport(1, hostileName))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&log); err != nil {
		t.Fatal(err)
	}
	run := log.Runs[0]
	var got []string
	for _, result := range run.Results {
		at := result.Locations[0].PhysicalLocation
		words := []string{*run.Tool.Driver.Rules[result.RuleIndex].ID, result.Level, *at.ArtifactLocation.URI}
		if at.Region != nil {
			words = append(words, fmt.Sprint(*at.Region.StartLine))
		}
		if result.BaselineState != nil {
			words = append(words, *result.BaselineState)
		}
		if hash := result.PartialFingerprints["primaryLocationLineHash"]; !strings.HasSuffix(hash, ":1") {
			t.Errorf("%s has the line hash %q", words[0], hash)
		}
		got = append(got, strings.Join(words, " "))
	}
	want := []string{
		"no-persistence error my%20conf/redis.conf 7 new", "lazyfree-off note shard0.rdb 1 new",
		"no-auth error shard0.rdb 1 unchanged", "bigkey error shard0.rdb 1 new",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	wantAll(t, *run.Results[3].Message.Text, `\[x\](y)`, ":{{int}}")
	wantAll(t, document(t, SARIF, checkReport(1, "shop:cart")), "is suppressed by the policy: legacy")
}

func TestSARIFKeepsFindingsOfOneNameApart(t *testing.T) {
	t.Parallel()
	r := checkReport(1, "shop:cart")
	r.Result.Findings = append(r.Result.Findings, r.Result.Findings[0])
	if text := document(t, SARIF, r); strings.Count(text, `:2",`) != 1 {
		t.Errorf("no fingerprint counts the second occurrence:\n%s", text)
	}
}

func TestFormatsForCIListTheWorstOfVeryManyFindings(t *testing.T) {
	t.Parallel()
	r := checkReport(mostForCI, "shop:cart")
	for format, each := range map[Format]string{JUnit: "Example: ", SARIF: `"ruleId": "bigkey"`} {
		text := document(t, format, r)
		if wantAll(t, text, "Nothing is saved.", "Only the worst 5,000 of 5,004 findings"); strings.Count(text, each) != mostForCI-3 {
			t.Errorf("%s lists %d bigkey findings", format, strings.Count(text, each))
		}
	}
}

func TestMarkdownKeepsNamesAsCode(t *testing.T) {
	t.Parallel()
	r := checkReport(1, hostileName)
	r.Notes = []string{"<b>_x_</b> by @team at `a*b`"}
	wantAll(t, document(t, Markdown, r),
		"| ``` "+strings.ReplaceAll(hostileName, "|", `\|`)+"0:1 ``` |\n",
		"- Pattern: ``` "+hostileName+"0:{int} ```\n",
		"\\<b\\>\\_x\\_\\</b\\> by `@team` at `a*b`\n",
		"- Fix: Use `appendonly yes`.\n")
}

func TestFailedRunLooksFailedInEveryFormat(t *testing.T) {
	t.Parallel()
	r := New("check", "1.2.3")
	r.Check, r.Failed, r.Verdict = new(Check), true, VerdictError
	r.AddGap("no connection")
	for format, says := range map[Format]string{
		Table: "FAILED: no connection", HTML: "FAILED: no connection", Markdown: "FAILED: no connection", CSV: ",error,no connection",
		JSON: `"verdict": "error"`, JUnit: `errors="1"`, SARIF: `"executionSuccessful": false`, Prometheus: `redisops_run_failed{target="report",verb="check"} 1`,
	} {
		text := document(t, format, r)
		if wantAll(t, text, says); strings.Contains(text, `"results"`) || strings.Contains(text, "redisops_findings") {
			t.Errorf("%s claims that there are no findings:\n%s", format, text)
		}
	}
	if _, err := Load(strings.NewReader(document(t, JSON, r))); err == nil {
		t.Error("the notice of a failure loads as a report")
	}
}

func TestCheckFitsOneScreen(t *testing.T) {
	t.Parallel()
	r := checkReport(500, "shop:cart")
	if lines := strings.Count(document(t, Table, r), "\n"); lines > 24 {
		t.Errorf("%d lines", lines)
	}
}

func TestTombstonesComeWithTheCommandThatFinishesThem(t *testing.T) {
	t.Parallel()
	for kind, want := range map[keyspace.Kind]string{keyspace.KindServer: "db:6379 --tls", keyspace.KindDump: "SERVER"} {
		r := New("bigkeys", "1.2.3")
		r.Target, r.Sources = Target{Sources: []string{"db:6379"}, Access: []string{"--tls"}}, []*keyspace.Shard{{Kind: kind}}
		r.Bigkeys = &Bigkeys{bigkey.Largest{Tombstones: sized(2, 2048)}}
		wantAll(t, document(t, Table, r), "An unfinished deletion left 2 hidden keys (2.0 KiB)", "redisops delete "+want+" --resume")
	}
}

func TestEveryFieldOfAReportIsASectionWithAPlaceInJSON(t *testing.T) {
	t.Parallel()
	for field := range reflect.TypeFor[Report]().Fields() {
		if !field.Anonymous && (!field.Type.Implements(reflect.TypeFor[section]()) || placeOf(field).name == "") {
			t.Errorf("%s would be left out of reports", field.Name)
		}
	}
}
