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
	// AllowEmpty lets a run pass that read no key.
	AllowEmpty bool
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

// conclude is the one gate. Whatever can fail a run is a finding or a gap by now, and
// this turns those, the policy and the baseline into the verdict.
func (j *job) conclude() *render.Report {
	r, fails := j.report, false
	if r.Result != nil {
		j.applyPolicy()
		j.applyBaseline()
		j.writeRemedies()
		j.rank()
		fails = r.Result.Fails(j.Gate.FailOn)
		j.addGaps(fails)
	}
	r.Verdict = verdictOf(r.Complete, fails)
	j.offerRowCommands(j.Sources)
	if j.Redact {
		r.Redact(j.redactor) // last, since baselines and suppressions need real names
	}
	r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds()
	return r
}

func verdictOf(complete, fails bool) render.Verdict {
	switch {
	case !complete:
		return render.VerdictPartial
	case fails:
		return render.VerdictFail
	}
	return render.VerdictPass
}

// gates reports whether a finding can fail the run.
func (j *job) gates() bool { return j.Gate.FailOn != rule.Never }

// addFindings gives the gate the result of some rules.
func (j *job) addFindings(more rule.Result) {
	if j.report.Result == nil {
		j.report.Result = &render.Result{Result: rule.Result{Findings: []rule.Finding{}, Skipped: []rule.Skipped{}, Scale: rule.CurrentScale}}
	}
	result := j.report.Result
	result.Findings = append(result.Findings, more.Findings...)
	result.Skipped = append(result.Skipped, more.Skipped...)
	result.Passed = append(result.Passed, more.Passed...)
}

func (j *job) applyPolicy() {
	result := &j.report.Result.Result
	result.Apply(j.Policy.Rules, j.report.Started)
	j.noteIdleSuppressions()
	joinExplainedBigkeys(result) // only now, so that the policy has had its say on each of the two
}

func (j *job) applyBaseline() {
	if j.baseline == nil {
		return
	}
	r, saved := j.report, j.baseline
	r.Result.MarkBaselined(rule.Baseline{Result: &saved.Result.Result, KeysThen: keysScanned(saved), KeysNow: keysScanned(r)})
	note := "Compared with the baseline " + j.Gate.Baseline
	if limits := baselineLimits(&saved.Header); len(limits) > 0 {
		note += ". It is " + strings.Join(limits, " and ") + ", so findings that it missed count as new"
	}
	r.Notes = append(r.Notes, note+".")
}

func keysScanned(r *render.Report) (keys int64) {
	for _, shard := range r.Sources {
		keys += shard.Scanned
	}
	return keys
}

// addGaps keeps a run from passing on what it could not check.
func (j *job) addGaps(fails bool) {
	r, brief := j.report, j.report.Result.Brief
	// A verb whose findings are brief has no other rules to go by, so none may be skipped.
	allowSkipped := j.Policy.AllowSkipped && !brief
	refused := slices.DeleteFunc(slices.Clone(r.Result.Skipped), func(s rule.Skipped) bool { return !s.Refused })
	switch {
	case len(refused) == 0 || allowSkipped:
	case brief:
		r.AddGap(refused[0].Reason)
	default:
		r.AddGap(describeRefused(refused, len(r.Result.Skipped)))
	}
	switch {
	case !j.gates():
	case j.readNoKey && r.Complete && !j.Gate.AllowEmpty:
		r.AddGap("no key was read, so nothing was checked: correct the source or the filters, or add --allow-empty")
	case j.sampled && !fails && !allowSkipped:
		way := "leave out --sample"
		if !brief {
			way += ", or add --allow-skipped"
		}
		r.AddGap("only a sample of the keys was read, and a key outside it may fail the run: " + way)
	}
}

// describeRefused gives the reason that cost the most rules. A reason reads "cause: next step", or is a cause alone.
// The count of all unchecked rules is the one in the verdict.
func describeRefused(refused []rule.Skipped, unchecked int) string {
	rules, commonest := map[string]int64{}, ""
	for _, skipped := range refused {
		rules[skipped.Reason]++
		if rules[skipped.Reason] > rules[commonest] {
			commonest = skipped.Reason
		}
	}
	text, step, hasStep := strings.Cut(commonest, ": ")
	if hasStep {
		text += " (" + step + ")"
	}
	text += ", so " + wording.Counted(rules[commonest], "rule was", "rules were") + " not checked"
	if int64(unchecked) > rules[commonest] {
		text += fmt.Sprintf(" (%d rules in all: --all lists them)", unchecked)
	}
	return text + "; --allow-skipped accepts that"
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
		} else if applied && !j.judgedFewKeys && readEverything(&r.Header) && !result.Matched(s) {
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
