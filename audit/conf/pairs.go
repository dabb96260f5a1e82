package conf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// set keeps only names that some release has. Where a line break in a value has
// shifted the pairs, a "name" could be part of a password.
func (o *savedOutput) set(name, value string) error {
	name = strings.ToLower(name)
	d, known := definitionOf(name)
	if !known {
		return nil
	}
	isNumber := d.kind == kindInteger || d.kind == kindSize
	if d.kind == kindChoice {
		value = strings.ToLower(strings.TrimSpace(value))
	}
	// A choice is not held to the table, since a newer server may have more.
	if d.kind == kindChoice && !consistsOf(value, "abcdefghijklmnopqrstuvwxyz0123456789-_") ||
		isNumber && !consistsOf(strings.TrimPrefix(value, "-"), "0123456789") {
		return fmt.Errorf("%s is not followed by a value that a server prints: save the output again, without editing it", name)
	}
	if earlier, repeated := o.settings[name]; repeated && name == "port" && earlier.Value != value {
		return errors.New("a second server's settings begin here: save each server's output in a file of its own")
	}
	o.names[name] = true
	o.settings.Set(name, serverinfo.Setting{Value: value})
	return nil
}

func consistsOf(text, allowed string) bool { return text != "" && strings.Trim(text, allowed) == "" }

// readRawPair reads a name on a line of its own. Its value is the next line,
// unless that is the next setting: then the value is empty, and was trimmed or
// lost its blank line.
func (o *savedOutput) readRawPair(name string) error {
	// In RESP3 no value has a line of its own: what follows may be a prompt or a module's setting.
	switch resp3, last := o.oneLinePairs > o.twoLinePairs, o.at+1 == len(o.lines); {
	case resp3 && (!last || o.lastLineWhole):
		return o.set(name, "")
	case last:
		return nil // cut short: unknown
	}
	next := o.lines[o.at+1]
	first, _, hasValue := strings.Cut(next, " ")
	d, _ := definitionOf(strings.ToLower(name))
	// Among intact pairs, a value may be a word such as "save" or "port".
	if isSetting(first) && !slices.Contains(d.accepts, first) && (hasValue || !o.hasBlankValues()) || strings.HasPrefix(next, "# Server") {
		return o.set(name, "")
	}
	o.at++
	o.twoLinePairs++
	return o.set(name, next)
}

// hasBlankValues reports whether a line nearby is blank, as the empty values of
// a full CONFIG GET are, unless it is RESP3 or an editor removed them.
func (o *savedOutput) hasBlankValues() bool {
	const nearby = 200
	for i := max(o.at-nearby, 1); i < min(o.at+nearby, len(o.lines)-1); i++ {
		if o.lines[i] == "" && isSetting(o.lines[i-1]) {
			return true
		}
	}
	return false
}

var errOpenQuote = errors.New("a quoted value is cut short or wrapped: copy the output again, or redirect redis-cli into a file")

// readItemPair reads two numbered lines. Names have the odd numbers.
func (o *savedOutput) readItemPair() error {
	item := shapes().item
	name := item.FindStringSubmatch(o.lines[o.at])
	if number := name[1]; number[len(number)-1]%2 == 0 {
		return nil
	}
	for next := o.at + 1; next < len(o.lines); next++ {
		if o.lines[next] == "" {
			continue
		}
		value := item.FindStringSubmatch(o.lines[next])
		if value == nil || leadingInt(value[1]) != leadingInt(name[1])+1 {
			break
		}
		o.at = next
		return o.readQuotedPairs(name[2] + "," + value[2])
	}
	return nil
}

// readQuotedPairs reads quoted names and values with "," or "=>" between them.
func (o *savedOutput) readQuotedPairs(text string) error {
	var words []string
	for strings.HasPrefix(text, `"`) {
		word, rest, closed := appendQuoted(nil, text)
		if !closed {
			return errOpenQuote
		}
		words, text = append(words, string(word)), strings.TrimLeft(rest, ",;=> \t")
	}
	return o.setPairs(words)
}

func (o *savedOutput) setPairs(words []string) error {
	for i := 0; i+1 < len(words); i += 2 {
		if err := o.set(words[i], words[i+1]); err != nil {
			return err
		}
	}
	return nil
}

// readJSON reads an object or a flat array of strings, on one line or indented.
func (o *savedOutput) readJSON() error {
	end := o.at
	for end < len(o.lines)-1 && !strings.HasSuffix(o.lines[end], "}") && !strings.HasSuffix(o.lines[end], "]") {
		end++
	}
	decoder := json.NewDecoder(strings.NewReader(strings.Join(o.lines[o.at:end+1], "")))
	var words []string
	for delimiters := 0; ; {
		token, err := decoder.Token()
		if word, ok := token.(string); ok {
			words = append(words, word)
		} else if _, ok := token.(json.Delim); ok && delimiters < 2 {
			delimiters++
		} else if errors.Is(err, io.EOF) && delimiters == 2 {
			o.at = end
			return o.setPairs(words)
		} else {
			return errors.New("this JSON is cut short, was edited, or is not the output of `redis-cli --json CONFIG GET '*'`")
		}
	}
}
