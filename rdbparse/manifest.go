package rdbparse

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"redisops/internal/textfile"
)

const manifestSuffix = ".manifest"

// locateBase finds the snapshot of a multi-part AOF, and counts the commands
// that follow it. Each line of the manifest is a list of names and values:
//
//	file appendonly.aof.1.base.rdb seq 1 type b
//
// Type b is the base, i an increment, and h a file left from before a rewrite.
func locateBase(manifest string) (location, error) {
	file, err := os.Open(manifest)
	if err != nil {
		return location{}, err
	}
	defer file.Close()

	var base location
	var commandBytes int64
	var gaps []string
	lines := bufio.NewScanner(textfile.NewReader(file))
	for number := 1; lines.Scan(); number++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		fields := manifestFields(line)
		name, kind := fields["file"], fields["type"]
		if name != filepath.Base(name) || kind != "b" && kind != "i" && kind != "h" {
			return location{}, fmt.Errorf("%s: line %d is not a line of an AOF manifest: name the base file itself", manifest, number)
		}
		path := filepath.Join(filepath.Dir(manifest), name)
		switch info, err := os.Stat(path); {
		case kind == "h":
		case kind == "b" && err != nil:
			return location{}, fmt.Errorf("%s names a base file that cannot be read: %w", manifest, err)
		case kind == "b":
			base = locationOf(path, info)
		case err != nil:
			gaps = append(gaps, fmt.Sprintf("The commands in %q were not applied, and the file is missing.", name))
		default:
			commandBytes += info.Size()
		}
	}
	if err := lines.Err(); err != nil {
		return location{}, fmt.Errorf("%s: %w", manifest, err)
	}
	if base.path == "" {
		return location{}, fmt.Errorf("%s names no snapshot: %s", manifest, snapshotAdvice)
	}
	if commandBytes > 0 {
		gaps = append(gaps, unappliedCommands(commandBytes))
	}
	base.inManifest, base.gaps = true, gaps
	return base, nil
}

// manifestFields splits a line. The server quotes a file name that needs it.
func manifestFields(line string) map[string]string {
	var words []string
	for ; line != ""; line = strings.TrimSpace(line) {
		word, rest, _ := strings.Cut(line, " ")
		if quoted, err := strconv.QuotedPrefix(line); err == nil && line[0] == '"' {
			word, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
			rest = line[len(quoted):]
		}
		words, line = append(words, word), rest
	}
	fields := make(map[string]string)
	for ; len(words) >= 2; words = words[2:] {
		fields[strings.ToLower(words[0])] = words[1]
	}
	return fields
}

const snapshotAdvice = "take a snapshot with BGSAVE, or read the server itself, with or without --snapshot"

func unappliedCommands(bytes int64) string {
	return fmt.Sprintf("%d bytes of commands follow the snapshot and were not applied. For the current data, %s.", bytes, snapshotAdvice)
}
