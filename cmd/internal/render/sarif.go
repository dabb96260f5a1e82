package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"redisops/internal/rule"
	"redisops/internal/wording"
)

// The part of SARIF 2.1.0 that code scanning reads.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		// Results is nil if the run failed: an empty list would close every alert.
		Results []sarifResult `json:"results,omitzero"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
	}
	sarifInvocation struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		StartTime           string              `json:"startTimeUtc"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID        string             `json:"ruleId"`
		RuleIndex     int                `json:"ruleIndex"`
		Level         string             `json:"level"`
		Message       sarifText          `json:"message"`
		Locations     []sarifLocation    `json:"locations"`
		Fingerprints  map[string]string  `json:"partialFingerprints"`
		BaselineState string             `json:"baselineState,omitempty"`
		Suppressions  []sarifSuppression `json:"suppressions,omitempty"`
		Properties    struct {
			Severity rule.Severity `json:"severity"`
			Count    int64         `json:"count"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine,omitempty"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = [...]string{rule.Info: "note", rule.Low: "note", rule.Medium: "warning", rule.High: "error", rule.Critical: "error"}

func writeSARIF(w io.Writer, r *Report, _ Terminal) error {
	listed, remarks := r.findingsForCI()
	run := sarifRun{Invocations: []sarifInvocation{sarifInvocationOf(r, remarks)}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "redisops", r.Version, []sarifRule{}
	if r.Result != nil {
		run.Results = []sarifResult{}
		for _, f := range listed {
			result := sarifResultOf(r, f)
			result.RuleIndex = slices.IndexFunc(driver.Rules, func(known sarifRule) bool { return known.ID == f.Rule })
			if result.RuleIndex < 0 {
				result.RuleIndex, driver.Rules = len(driver.Rules), append(driver.Rules, sarifRuleOf(r.Result.RuleOf(f)))
			}
			run.Results = append(run.Results, result)
		}
	}
	return newJSONEncoder(w).Encode(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}

func sarifRuleOf(about rule.Rule) sarifRule {
	return sarifRule{
		ID:               about.ID,
		ShortDescription: sarifText{about.Title},
		FullDescription:  sarifText{cmp.Or(about.Why, about.Title)},
		Help:             sarifText{strings.TrimSpace(about.Fix + " See `redisops rules " + about.ID + "`.")},
	}
}

func sarifInvocationOf(r *Report, remarks []string) sarifInvocation {
	invocation := sarifInvocation{ExecutionSuccessful: r.Complete, StartTime: r.Started.UTC().Format(time.RFC3339)}
	notify := func(level, text string) {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifMessage(wording.Printable(text))})
	}
	for _, caveat := range r.Caveats() {
		if r.Complete {
			notify("warning", caveat)
		} else {
			notify("error", caveat)
		}
	}
	for _, remark := range append(remarks, r.Remarks()...) {
		notify("note", remark)
	}
	if r.Result != nil {
		for _, s := range r.Result.Skipped {
			notify("note", s.Rule+" was not checked: "+s.Reason)
		}
	}
	return invocation
}

func sarifResultOf(r *Report, f *rule.Finding) sarifResult {
	identity := sha256.Sum256([]byte(findingName(f)))
	result := sarifResult{
		RuleID:       f.Rule,
		Level:        sarifLevels[f.Severity],
		Message:      sarifMessage(findingText(f)),
		Locations:    make([]sarifLocation, 1),
		Fingerprints: map[string]string{"redisopsFinding/v1": fmt.Sprintf("%x", identity[:16])},
	}
	result.Properties.Severity, result.Properties.Count = f.Severity, f.Count
	// Code scanning drops a result without a file, so one about keys or a live
	// server points at the policy, or else at its source's name.
	place := rule.Location{File: cmp.Or(r.Policy, r.title())}
	if f.Location != nil {
		place = *f.Location
	} else if r.Policy == "" && len(r.Sources) > 0 {
		place.File = r.Sources[0].Name
	}
	physical := &result.Locations[0].Physical
	physical.Artifact.URI, physical.Region.StartLine = fileURI(place.File), place.Line
	if f.Baselined {
		result.BaselineState = "unchanged"
	}
	if f.SuppressedBecause != "" {
		result.Suppressions = []sarifSuppression{{Kind: "external", Justification: f.SuppressedBecause}}
	}
	return result
}

// sarifMessage escapes brackets, since [text](target) in a message is a link.
func sarifMessage(text string) sarifText {
	if strings.Contains(text, "](") {
		text = strings.NewReplacer("[", `\[`, "]", `\]`).Replace(text)
	}
	return sarifText{text}
}

// fileURI leaves a relative path relative, which code scanning takes from the
// root of the checkout.
func fileURI(path string) string {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme = "file"
		return uri.String()
	}
	return strings.ReplaceAll(uri.EscapedPath(), ":", "%3A")
}
