package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
	"redisops/internal/wording"
	"redisops/keydesign"
)

// Draft writes a policy that describes the surveyed keys as they are. Whole says
// that they were all of the keys.
func Draft(config keydesign.Config, survey keydesign.Survey, findings []rule.Finding, whole bool) string {
	var draft strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&draft, format+"\n", args...) }
	line("# Drafted by `redisops lint --init` from the keys as they are. Remove what")
	line("# should not be there, and add an owner to each pattern.")
	if !whole {
		line("# Only some of the keys were read, so others may break this policy.")
	}
	line("version = %d", version)

	line("\n[limits]")
	line("string_bytes = %s", tomlSize(config.Limits.StringBytes))
	line("elements = %d", max(1, config.Limits.Elements))
	line("collection_bytes = %s", tomlSize(config.Limits.CollectionBytes))
	line("name_bytes = %d", config.NameBytes)

	line("\n[naming]")
	line("separator = %s", tomlString(survey.Separator))
	line("min_segments = %d  # 3 for business:data:id, 2 for user:123", survey.MinSegments)
	if len(survey.Businesses) == 0 {
		line("# The first segments do not make a list of businesses.\n# businesses = []")
	} else {
		line("businesses = [")
		for _, business := range survey.Businesses {
			line("  %s,", tomlString(business))
		}
		line("]")
	}

	line("\n[audit]\n# workload = \"store\"  # or \"cache\", if all data can be rebuilt")

	for _, family := range survey.Families {
		line("\n[[pattern]]  # %s keys", humanize.Comma(family.Keys))
		line("pattern = %s", tomlString(family.Pattern))
		line("owner = %s", tomlString(family.Owner))
		if family.Type != keyspace.TypeUnknown {
			line("type = %q", family.Type)
		}
		if family.RequireTTL != nil {
			line("require_ttl = true")
		}
		if family.MaxBytes > 0 {
			line("max_bytes = %s", tomlSize(family.MaxBytes))
		}
	}
	if survey.MinSegments != config.MinSegments {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f rule.Finding) bool { return f.Rule == keydesign.SegmentsRule })
	}
	if survey.Separator == config.Separator {
		draft.WriteString(draftSuppressions(findings))
	}
	return draft.String()
}

// draftSuppressions offers, but does not make, an exception for what fails the gate.
func draftSuppressions(findings []rule.Finding) string {
	const most = 20
	var offers []string
	for _, f := range findings {
		if f.Severity >= rule.High && len(offers) < most {
			offers = append(offers, fmt.Sprintf("\n# [[suppress]]  # %s\n# rule = %q\n# pattern = %s\n# reason = \"\"\n", f.Message, f.Rule,
				tomlString(f.Pattern)))
		}
	}
	if len(offers) == 0 {
		return ""
	}
	return "\n# Findings like these make lint fail today. Fix them, accept them all with\n# --baseline, or uncomment an entry and " +
		"give its reason.\n" + strings.Join(offers, "")
}

// tomlString quotes printable text, for which Go's escapes are also TOML's.
func tomlString(text string) string { return strconv.Quote(wording.Printable(text)) }

func tomlSize(bytes int64) string {
	switch {
	case bytes > 0 && bytes%(1<<20) == 0:
		return fmt.Sprintf(`"%dmb"`, bytes>>20)
	case bytes > 0 && bytes%(1<<10) == 0:
		return fmt.Sprintf(`"%dkb"`, bytes>>10)
	}
	return strconv.FormatInt(max(1, bytes), 10)
}
