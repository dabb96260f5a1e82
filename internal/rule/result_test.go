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
		result.MarkBaselined([]Finding{c.old})
		if result.Findings[0].Baselined != c.known || result.Fails(High) == c.known {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}
