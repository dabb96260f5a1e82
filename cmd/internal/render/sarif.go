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
		RuleID        string            `json:"ruleId"`
		RuleIndex     int               `json:"ruleIndex"`
		Level         string            `json:"level"`
		Message       sarifText         `json:"message"`
		Locations     []sarifLocation   `json:"locations"`
		Fingerprints  map[string]string `json:"partialFingerprints"`
		BaselineState string            `json:"baselineState,omitempty"`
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
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = [...]string{rule.Info: "note", rule.Low: "note", rule.Medium: "warning", rule.High: "error", rule.Critical: "error"}

func writeSARIF(w io.Writer, r *Report, _ Terminal) error {
	listed, remarks := r.findingsForCI()
	// GitHub ignores a result's suppressions and opens an alert, so a suppressed finding is only a remark.
	var alerts []*rule.Finding
	for _, f := range listed {
		if f.SuppressedBecause == "" {
			alerts = append(alerts, f)
		} else {
			remarks = append(remarks, findingName(f)+" is suppressed by the policy: "+f.SuppressedBecause)
		}
	}
	run := sarifRun{Invocations: []sarifInvocation{sarifInvocationOf(r, remarks)}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.Rules = "redisops", r.Version, []sarifRule{}
	if r.Result != nil {
		run.Results = []sarifResult{}
		// The specification wants a baseline state on every result or on none.
		hasBaseline := slices.ContainsFunc(alerts, func(f *rule.Finding) bool { return f.Baselined })
		occurrences := map[string]int{}
		for _, f := range alerts {
			result := sarifResultOf(r, f, occurrences)
			if f.Baselined {
				result.BaselineState = "unchanged"
			} else if hasBaseline {
				result.BaselineState = "new"
			}
			result.RuleIndex = slices.IndexFunc(driver.Rules, func(known sarifRule) bool { return known.ID == f.Rule })
			if result.RuleIndex < 0 {
				result.RuleIndex = len(driver.Rules)
				driver.Rules = append(driver.Rules, sarifRuleOf(r.Result.RuleOf(f)))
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

// sarifResultOf counts in occurrences the results of each name in each file, to keep their fingerprints apart.
func sarifResultOf(r *Report, f *rule.Finding, occurrences map[string]int) sarifResult {
	identity, place := sha256.Sum256([]byte(findingName(f))), sarifPlaceOf(r, f)
	lineHash := fmt.Sprintf("%x", identity[:8])
	occurrences[lineHash+place.File]++
	result := sarifResult{
		RuleID:    f.Rule,
		Level:     sarifLevels[f.Severity],
		Message:   sarifMessage(findingText(f)),
		Locations: make([]sarifLocation, 1),
		Fingerprints: map[string]string{
			"redisopsFinding/v1": fmt.Sprintf("%x", identity[:16]),
			// GitHub knows an alert again by this one alone.
			"primaryLocationLineHash": fmt.Sprintf("%s:%d", lineHash, occurrences[lineHash+place.File]),
		},
	}
	result.Properties.Severity, result.Properties.Count = f.Severity, f.Count
	physical := &result.Locations[0].Physical
	physical.Artifact.URI, physical.Region.StartLine = fileURI(place.File), max(place.Line, 1)
	return result
}

// sarifPlaceOf gives every finding a file, since code scanning drops a result without one.
// An alert is new when its file changes, so the steadiest name is taken.
func sarifPlaceOf(r *Report, f *rule.Finding) rule.Location {
	switch {
	case f.Location != nil:
		return *f.Location
	case r.Policy == "" && r.Name == "" && len(r.Sources) > 0:
		return rule.Location{File: r.Sources[0].Name}
	}
	return rule.Location{File: cmp.Or(r.Policy, r.title())}
}

var sarifBraces = strings.NewReplacer("{", "{{", "}", "}}")

// sarifMessage escapes braces and brackets, since in a message {0} is a placeholder and [text](target) a link.
func sarifMessage(text string) sarifText {
	text = sarifBraces.Replace(text)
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
