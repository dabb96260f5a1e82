package conf

import (
	"encoding/json"
	"errors"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
)

var yamlStart = regexp.MustCompile(`^(---|%YAML|\{\{|\{%|- |["']?[\w.$/-]+["']? *:(\s|$))`)

// tellingKey finds a Compose file or a manifest even behind other text, such as a tool's warnings.
var tellingKey = regexp.MustCompile(`(?m)^(apiVersion|services):`)

// isManifest tells YAML and JSON from a redis.conf and from saved output.
func isManifest(text string) bool {
	if json.Valid([]byte(text)) {
		return !isSavedJSON(text) && strings.IndexAny(strings.TrimSpace(text), "{[") == 0
	}
	if tellingKey.MatchString(text) {
		return true
	}
	begins, onlySettings := false, true
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		name, value, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		switch {
		case trimmed == "" || trimmed[0] == '#':
		case isDirective(strings.ToLower(name)) && !strings.HasPrefix(value, ":"), shapes().telling.MatchString(line):
			return false // YAML has no such line at its left edge
		case !begins && (!yamlStart.MatchString(trimmed) || name == "Warning:" || name == "Error:"):
			return false
		default:
			begins = true
			onlySettings = onlySettings && isSetting(strings.ToLower(strings.TrimSuffix(name, ":")))
		}
	}
	return begins && !onlySettings // else it is a redis.conf with colons in it
}

// isSavedJSON reports whether JSON is a flat object or array of strings that mostly names settings.
func isSavedJSON(text string) bool {
	var object map[string]string
	var array []string
	if json.Unmarshal([]byte(text), &object) != nil && json.Unmarshal([]byte(text), &array) != nil {
		return false
	}
	if len(array) == 0 {
		for name := range object {
			array = append(array, name, "")
		}
	}
	settings := 0
	for pair := range slices.Chunk(array, 2) {
		if isSetting(strings.ToLower(pair[0])) {
			settings++
		}
	}
	return len(array) == 0 || settings*4 > len(array)
}

// isConfEntry tells a redis.conf from the other files of a ConfigMap, which share
// words such as user, bind and timeout with it.
func isConfEntry(e *entry) bool {
	var lines, settings int
	for line := range strings.Lines(e.Content) {
		words := strings.Fields(strings.ToLower(line))
		switch {
		case len(words) == 0 || words[0][0] == '#':
			continue
		case words[0] == "sentinel":
			return false
		case len(words) > 1 && words[1] != "=" && !strings.HasSuffix(words[len(words)-1], ";") && words[0] != "user" && isDirective(words[0]):
			settings++
		case words[0] == "user" || words[0] == manifest.Hole:
			continue // an ACL file has only these
		}
		lines++
	}
	if name := strings.ToLower(e.Key); strings.HasSuffix(name, ".conf") && serverName.MatchString(strings.TrimSuffix(name, ".conf")) {
		return settings > 0
	}
	return settings*4 > lines*3
}

// isSavedOutput tells saved output from a redis.conf, by which has more lines.
func isSavedOutput(text string) bool {
	s := shapes()
	var saved, conf, comments int
	names := map[string]bool{}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name, _, hasValue := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		name = strings.ToLower(name)
		switch {
		case line == "":
		case line[0] == '#':
			comments++
		case hasValue && isDirective(name):
			conf++
			names[name] = true
		case isSetting(name):
			saved++
			names[name] = true
		case s.item.MatchString(line), s.entry.MatchString(line), s.json.MatchString(line), s.row.MatchString(line), s.refusal.MatchString(line):
			saved++
		case s.telling.MatchString(line):
			return true
		}
	}
	// Redirected RESP3 looks like a redis.conf, but nobody writes out every alias.
	listsAliases := len(names) >= fullDump && names["slave-read-only"] && names["replica-read-only"]
	return saved > conf || listsAliases && comments == 0
}

// firstWords yields the first word of each line that is not a comment, in lower case.
func firstWords(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line := range strings.Lines(text) {
			line = strings.TrimLeft(line, blanks+`"'`)
			if end := strings.IndexAny(line, blanks+`"'=:`); end >= 0 {
				line = line[:end]
			}
			if line != "" && line[0] != '#' && !yield(strings.ToLower(line)) {
				return
			}
		}
	}
}

// checkIsConf refuses other text, which would be judged as a file of defaults.
func checkIsConf(text string) error {
	if slices.Contains(slices.Collect(firstWords(text)), "sentinel") {
		return errors.New("this is a Sentinel's configuration: audit the running group with sentinel://host:port/master-name, " +
			"or a data node's redis.conf")
	}
	lines := 0
	for word := range firstWords(text) {
		lines++
		if isDirective(word) || lines <= maxProblems && newestRelease(false).nearestName(word) != "" {
			return nil
		}
	}
	if lines == 0 {
		return nil
	}
	return errors.New("no line names a Redis setting, so this is neither a redis.conf nor saved output of CONFIG GET or INFO")
}

func isForValkey(path, text string) bool {
	valkey := strings.Contains(strings.ToLower(filepath.Base(path)), "valkey")
	for word := range firstWords(text) {
		valkey = valkey || isOnlyInValkey(word)
	}
	return valkey
}

func isOnlyInValkey(name string) bool {
	return isSetting(name) && !slices.ContainsFunc(releases(), func(r *release) bool {
		_, has := r.settings[name]
		return has && !r.product.Valkey
	})
}
