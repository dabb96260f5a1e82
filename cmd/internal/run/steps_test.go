package run

import (
	"fmt"
	"slices"
	"testing"

	"redisops/cmd/internal/render"
	"redisops/internal/rule"
)

func TestFirstStepsTakeOneFindingOfEachRuleByUrgency(t *testing.T) {
	t.Parallel()
	findings := []rule.Finding{
		{Rule: "name-segments", Severity: rule.High, Pattern: "user:{int}"},
		{Rule: "name-separator", Severity: rule.High, Pattern: "user_{int}"},
		{Rule: "lazyfree-off", Severity: rule.Low},
		{Rule: "no-persistence", Severity: rule.Critical},
		{Rule: "no-auth", Severity: rule.High, Baselined: true},
	}
	for i := range 500 {
		findings = append(findings, rule.Finding{Rule: "bigkey", Severity: rule.High, Pattern: fmt.Sprintf("shop:%d:{int}", i)})
	}
	r, err := NewRequest("dump.rdb").run(t.Context(), "check", func(j *job) error {
		j.report.Check, j.report.Result = new(render.Check), &render.Result{Result: rule.Result{Findings: findings}}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range r.Check.FirstSteps {
		got = append(got, fmt.Sprint(step.Rule, "+", step.Alike))
	}
	if want := []string{"no-persistence+0", "bigkey+499", "lazyfree-off+0", "name-segments+0"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if names := r.Check.FirstSteps[3]; names.OtherNames != 1 || names.Command != "redisops lint dump.rdb" {
		t.Errorf("the step on names is %+v", names)
	}
}
