package run

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"redisops/cmd/internal/render"
	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
)

// Gate says what fails a run.
type Gate struct {
	// FailOn is the severity from which a finding does.
	FailOn rule.Severity
	// Baseline is the path of a saved report whose findings do not; empty for none.
	Baseline string
}

// loadBaseline comes before the work, so that a bad baseline costs no scan.
func (j *job) loadBaseline() error {
	path := j.Gate.Baseline
	if path == "" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the baseline: %w; save one with `redisops %s ... --output baseline.json`", err, j.report.Verb)
	}
	defer file.Close()
	j.baseline, err = render.Load(file)
	switch {
	case err != nil:
		return fmt.Errorf("baseline %s: %w", path, err)
	case j.baseline.Result == nil:
		return fmt.Errorf("baseline %s has no findings section: save it with lint, audit or check", path)
	case j.baseline.Redacted: // masked patterns would hide new findings that look alike, and miss old ones
		return fmt.Errorf("baseline %s is redacted, so its findings cannot be recognised: "+
			"save one without --redact; later runs may still use --redact", path)
	}
	return nil
}

// conclude gives the verdict, and makes the report fit to be written.
func (j *job) conclude() *render.Report {
	r := j.report
	if r.Result != nil {
		j.judge()
	}
	switch {
	case !r.Complete:
		r.Verdict = render.VerdictPartial
	case j.worst >= r.FailOn || r.Result != nil && r.Result.Fails(r.FailOn):
		r.Verdict = render.VerdictFail
	default:
		r.Verdict = render.VerdictPass
	}
	if r.Result != nil {
		j.rank()
	}
	if r.Check != nil {
		r.Check.Verdict = r.Verdict
	}
	if j.Redact {
		r.Redact() // last, since baselines and suppressions need real names
	}
	r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds()
	return r
}

func (j *job) requireJudged(unjudged int64) {
	if unjudged > 0 && rule.High >= j.Gate.FailOn {
		j.report.AddGap("--fail-on cannot judge " + wording.Plural(unjudged, "key") + " that could not be measured against every limit")
	}
}

func (j *job) noteBigkeys(any bool) {
	if any {
		j.worst = rule.High
	}
}

func (j *job) judge() {
	r, result := j.report, j.report.Result
	if result.Refused() && !j.Policy.AllowSkipped {
		r.AddGap("a server withheld what some rules need: grant it, or accept that with --allow-skipped")
	}
	result.Apply(j.Policy.Rules, r.Started)
	j.noteIdleSuppressions()
	if j.baseline == nil {
		return
	}
	result.MarkBaselined(j.baseline.Result.Findings)
	note := "Compared with the baseline " + j.Gate.Baseline
	if limits := baselineLimits(&j.baseline.Header); len(limits) > 0 {
		note += ", which is " + strings.Join(limits, " and ") + ": findings that it missed count as new"
	}
	r.Notes = append(r.Notes, note+".")
}

// noteIdleSuppressions points out those that have ended, or that accept nothing.
func (j *job) noteIdleSuppressions() {
	r, result := j.report, j.report.Result
	for i, s := range j.Policy.Rules.Suppressions {
		// A suppression of every rule needs a pattern, and so the rules of lint.
		applied := result.Judged(s.Rule) || s.Rule == rule.AnyRule && j.linted
		if s.Expired(r.Started) {
			lastDay := s.Expires.AddDate(0, 0, -1).Format(time.DateOnly)
			r.Notes = append(r.Notes, fmt.Sprintf("A suppression of %s ended on %s: renew or remove it.", s.Rule, lastDay))
		} else if applied && readEverything(&r.Header) && !result.Matched(s) {
			// Its pattern is not quoted: it may hold a key name, and the report may be redacted.
			r.Notes = append(r.Notes, fmt.Sprintf("Suppression %d of the policy (rule %s) matched nothing: correct or remove it.", i+1, s.Rule))
		}
	}
}

// readEverything reports whether nothing shows that the run left keys out.
func readEverything(h *render.Header) bool {
	return len(baselineLimits(h)) == 0 && !slices.ContainsFunc(h.Sources, func(shard *keyspace.Shard) bool {
		isList := shard.Kind != keyspace.KindDump && shard.Kind != keyspace.KindServer
		return isList || shard.OnlyDB != nil || shard.Cluster && len(h.Sources) == 1
	})
}

func baselineLimits(h *render.Header) (limits []string) {
	add := func(applies bool, limit string) {
		if applies {
			limits = append(limits, limit)
		}
	}
	add(!h.Complete, "partial")
	add(h.Sampled, "sampled")
	add(!h.Selection.IsZero(), "filtered")
	return limits
}
