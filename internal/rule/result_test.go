package rule

import (
	"testing"
	"time"
)

func TestSuppressions(t *testing.T) {
	t.Parallel()
	now := time.Date(2031, 5, 1, 0, 0, 0, 0, time.UTC)
	cart := Finding{Rule: "a", Severity: High, Pattern: "shop:cart:{int}"}
	setting := Finding{Rule: "a", Severity: High, Subject: "save"}
	for name, c := range map[string]struct {
		finding     Finding
		suppression Suppression
		want        bool
	}{
		"whole rule":         {cart, Suppression{Rule: "a"}, true},
		"other rule":         {cart, Suppression{Rule: "b"}, false},
		"any rule":           {cart, Suppression{Rule: AnyRule, Pattern: "shop:cart:{int}"}, true},
		"glob":               {cart, Suppression{Rule: "a", Pattern: "shop:*"}, true},
		"wider pattern":      {cart, Suppression{Rule: "a", Pattern: "shop:{any}:{id}"}, true},
		"other pattern":      {cart, Suppression{Rule: "a", Pattern: "shop:cart:{uuid}"}, false},
		"one key of it":      {cart, Suppression{Rule: "a", Pattern: "shop:cart:7"}, false},
		"narrower pattern":   {Finding{Rule: "a", Pattern: "shop:{word}:{int}"}, Suppression{Rule: "a", Pattern: "shop:cart:{int}"}, false},
		"the other row":      {Finding{Rule: "a", Pattern: "{other}"}, Suppression{Rule: "a", Pattern: "{other}"}, true},
		"brackets":           {Finding{Rule: "a", Pattern: "a:[object Object]"}, Suppression{Rule: "a", Pattern: "a:[object Object]"}, true},
		"quoted pattern":     {Finding{Rule: "a", Pattern: `"shop:a\n"`}, Suppression{Rule: "a", Pattern: "shop:*"}, true},
		"subject":            {setting, Suppression{Rule: "a", Subject: "save"}, true},
		"other subject":      {setting, Suppression{Rule: "a", Subject: "dir"}, false},
		"finding of no keys": {setting, Suppression{Rule: AnyRule, Pattern: "*"}, false},
		"still running":      {cart, Suppression{Rule: "a", Expires: now.Add(time.Second)}, true},
		"expired":            {cart, Suppression{Rule: "a", Expires: now}, false},
	} {
		c.suppression.Reason = "known"
		result := Result{Findings: []Finding{c.finding}}
		result.Apply(Policy{Suppressions: []Suppression{c.suppression}}, now)
		if got := len(result.Suppressed) == 1 && result.Suppressed[0].SuppressedBecause == "known"; got != c.want || got == (len(result.Findings) == 1) {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}

func TestSeveritiesDecideOrderAndFailure(t *testing.T) {
	t.Parallel()
	result := Result{Findings: []Finding{{Rule: "a", Severity: High}, {Rule: "b", Severity: Medium}}}
	result.Apply(Policy{Severities: map[string]Severity{"a": Info}}, time.Now())
	if result.Findings[0].Rule != "b" || result.Fails(High) || !result.Fails(Medium) {
		t.Errorf("got %+v", result)
	}
}

func TestBaseline(t *testing.T) {
	t.Parallel()
	finding := func(pattern string) Finding { return Finding{Rule: "a", Severity: High, Pattern: pattern} }
	for name, c := range map[string]struct {
		old, now Finding
		known    bool
	}{
		"more keys":       {finding("user:{int}"), Finding{Rule: "a", Severity: High, Pattern: "user:{int}", Count: 9, Message: "9 keys"}, true},
		"folded since":    {finding("user:ann:cart"), finding("user:{word}:cart"), true},
		"unfolded since":  {finding("user:{word}:cart"), finding("user:bob:cart"), true},
		"wider ids":       {finding("user:{int}"), finding("user:{shorthex}"), true},
		"less severe":     {Finding{Rule: "a", Severity: Critical}, finding(""), true},
		"more severe":     {Finding{Rule: "a", Severity: Medium}, finding(""), false},
		"another family":  {finding("user:{int}"), finding("cart:{int}"), false},
		"another rule":    {Finding{Rule: "b", Severity: High}, finding(""), false},
		"another subject": {Finding{Rule: "a", Severity: High, Subject: "save"}, Finding{Rule: "a", Severity: High, Subject: "dir"}, false},
	} {
		result := Result{Findings: []Finding{c.now}}
		result.MarkBaselined(Baseline{Result: &Result{Findings: []Finding{c.old}}})
		if result.Findings[0].Baselined != c.known || result.Fails(High) == c.known {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}

func TestBaselineAcceptsAFindingAtAboutItsSize(t *testing.T) {
	t.Parallel()
	type size struct{ count, bytes, keys int64 }
	for name, c := range map[string]struct {
		then, now size
		known     bool
	}{
		"drift":                         {size{100, 1000, 5000}, size{180, 2500, 5000}, true},
		"a few more of very few":        {size{1, 0, 5000}, size{4, 0, 5000}, true},
		"severalfold":                   {size{100, 0, 5000}, size{400, 0, 5300}, false},
		"in step":                       {size{100, 1000, 5000}, size{2000, 20_000, 100_000}, true},
		"one key in step":               {size{1, 1000, 5000}, size{1, 20_000, 100_000}, true},
		"one key far larger":            {size{1, 1000, 5000}, size{1, 20_000, 5000}, false},
		"faster than the keyspace":      {size{100, 0, 5000}, size{2000, 0, 12_000}, false},
		"all of the keyspace's growth":  {size{1, 0, 2}, size{99_902, 0, 99_903}, false},
		"the whole keyspace":            {size{1000, 0, 1002}, size{20_000, 0, 20_002}, true},
		"steady in a shrunken keyspace": {size{100, 1000, 100_000}, size{100, 1000, 200}, true},
		"no size was saved":             {size{1, 0, 5000}, size{1, 20_000, 5000}, true},
	} {
		sized := func(s size) *Result {
			return &Result{Findings: []Finding{{Rule: "a", Severity: High, Count: s.count, Bytes: s.bytes}}}
		}
		result := sized(c.now)
		result.MarkBaselined(Baseline{Result: sized(c.then), KeysThen: c.then.keys, KeysNow: c.now.keys})
		if f := result.Findings[0]; f.Baselined != c.known || c.known != (f.Evidence == nil) {
			t.Errorf("%s: got %+v", name, f)
		}
	}
}

func TestKeysThatRunAwayExcuseNoOtherFinding(t *testing.T) {
	t.Parallel()
	counted := func(bigkeys, locks int64) *Result {
		return &Result{Findings: []Finding{{Rule: "bigkey", Severity: High, Count: bigkeys}, {Rule: "lock", Severity: High, Count: locks}}}
	}
	result := counted(100, 99_902)
	result.MarkBaselined(Baseline{Result: counted(1, 1), KeysThen: 2, KeysNow: 100_002})
	if fresh, _ := result.Split(); len(fresh) != 2 {
		t.Errorf("got %+v", result.Findings)
	}
}

func TestRaisedSeverityIsNewOnlyOnTheCurrentScale(t *testing.T) {
	t.Parallel()
	for scale, known := range map[Scale]bool{FirstScale: true, CurrentScale: false} {
		result := Result{Findings: []Finding{{Rule: "a", Severity: High, FirstSeverity: Medium}}}
		result.MarkBaselined(Baseline{Result: &Result{Findings: []Finding{{Rule: "a", Severity: Medium}}, Scale: scale}})
		if result.Findings[0].Baselined != known {
			t.Errorf("scale %d: got %+v", scale, result.Findings[0])
		}
	}
}
