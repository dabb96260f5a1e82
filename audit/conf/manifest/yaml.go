package manifest

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits, far above real files: a large chart renders to about 3 MiB, and the
// schema of a custom resource is about 30 levels deep.
const (
	maxBytes         = 8 << 20
	maxItems         = 1_000_000
	maxDepth         = 200
	maxExpandedBytes = 64 << 20
	// valueBytes is what each value counts for, besides its text.
	valueBytes = 16
)

// checkLimits follows every alias, so that no later walk can cost more than this one.
func checkLimits(node *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		return fmt.Errorf("line %d is nested over %d levels deep, or is in an alias that contains itself: flatten it", node.Line, maxDepth)
	}
	*budget -= valueBytes + len(node.Value)
	if *budget < 0 {
		return fmt.Errorf("it is over %d MiB with its aliases written out: give only the documents that concern Redis", maxExpandedBytes>>20)
	}
	if node.Alias != nil {
		return checkLimits(node.Alias, depth+1, budget)
	}
	for _, child := range node.Content {
		if err := checkLimits(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func syntaxError(err error, text string) error {
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") {
		return errors.New("this is a template, not yet YAML: fill it in first, as in `helm template CHART | redisops audit -`")
	}
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.Contains(cause, "anchor '") { // the library quotes the name, which may be a password that begins with *
		cause = "an alias has no anchor; a value that begins with * needs quotes"
	}
	switch {
	case strings.Contains(text, "\n```") || strings.HasPrefix(text, "```"):
		cause += "; remove Markdown's ``` lines"
	case strings.Contains(text, "\u00a0"):
		cause += "; it has non-breaking spaces, as pasted from a web page"
	case strings.Contains(text, "\n\t"):
		cause += "; indent with spaces, not tabs"
	}
	return fmt.Errorf("this looks like YAML but is not valid (%s): correct that first", cause)
}

// The functions below take nil for a missing node, so that lookups can be chained.

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Alias != nil {
		return node.Alias
	}
	return node
}

func first(nodes []*yaml.Node) *yaml.Node {
	if len(nodes) == 0 {
		return nil
	}
	return resolve(nodes[0])
}

func isNull(node *yaml.Node) bool { return node == nil || node.Tag == "!!null" || node.Tag == "!reset" }

func is(node *yaml.Node, kind yaml.Kind) bool { return node != nil && node.Kind == kind }

// pairs yields a mapping's own keys and values, and then those that << merges in.
// Of a key that is written twice the last value counts, as it does for kubectl and Helm.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) { yieldPairs(mapping, map[string]bool{}, yield) }
}

func yieldPairs(mapping *yaml.Node, seen map[string]bool, yield func(key, value *yaml.Node) bool) bool {
	if !is(mapping, yaml.MappingNode) {
		return true
	}
	last := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		last[resolve(pair[0]).Value] = pair[0]
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := resolve(mapping.Content[i]), resolve(mapping.Content[i+1])
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, items(value)...)
		case !seen[key.Value] && last[key.Value] == mapping.Content[i]:
			seen[key.Value] = true
			if !yield(key, value) {
				return false
			}
		}
	}
	for _, other := range merged {
		if !yieldPairs(other, seen, yield) {
			return false
		}
	}
	return true
}

// find returns a key of a mapping and its value; nil if there is none or it is null.
func find(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for key, value := range pairs(mapping) {
		if key.Value == name && !isNull(value) {
			return key, value
		}
	}
	return nil, nil
}

func get(node *yaml.Node, names ...string) *yaml.Node {
	for _, name := range names {
		_, node = find(node, name)
	}
	return node
}

// items lists a sequence. Any other value is a list of one.
func items(node *yaml.Node) []*yaml.Node {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	list := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		list[i] = resolve(item)
	}
	return list
}

var templatePart = regexp.MustCompile(`\$?\{\{[^{}]*\}\}`)

// scalar returns a value as it is written: yes stays yes, and 010 stays 010. What
// is no scalar, as {{ name }} is not to YAML, is a hole.
func scalar(node *yaml.Node) string {
	switch {
	case isNull(node):
		return ""
	case node.Kind != yaml.ScalarNode:
		return Hole
	}
	return templatePart.ReplaceAllString(node.Value, Hole)
}

func (f *File) textOf(node *yaml.Node, content string) Text {
	if node.Style&yaml.LiteralStyle != 0 {
		return Text{Content: content, File: f, Line: node.Line + 1, Verbatim: true}
	}
	return Text{Content: content, File: f, Line: node.Line}
}

// source is the lines of a file. YAML tells only where a value begins, and a long
// command goes on over many lines.
type source []string

func newSource(text string) source { return strings.Split(text, "\n") }

// locate gives each option among words the line that has it, looking onwards from a
// line. Every other word gets the line of the word before it.
func (f *File) locate(words []Word, line int) {
	s := f.source
	const furthest = 200 // lines from one option to the next
	column, lost := 0, false
	for i := range words {
		if name, _, _ := strings.Cut(words[i].Text, " "); strings.HasPrefix(name, "--") && !lost {
			lost = true
			for at, from := line, column; at <= min(line+furthest, len(s)) && lost; at, from = at+1, 0 {
				if index := strings.Index(s[at-1][from:], name); index >= 0 && !strings.HasPrefix(strings.TrimSpace(s[at-1]), "#") {
					line, column, lost = at, from+index+len(name), false
				}
			}
		}
		words[i].File, words[i].Line = f, line
	}
}

// list reads a command line that has an item for each word.
func (f *File) list(key, value *yaml.Node, expand func(string) string) *Command {
	command := &Command{Key: key.Value, File: f, Line: key.Line, Form: BlockList}
	if value.Style&yaml.FlowStyle != 0 {
		command.Form = FlowList
	}
	for _, item := range items(value) {
		word := Word{Text: expand(scalar(item)), File: f, Line: item.Line, InDoubleQuotes: item.Style&yaml.DoubleQuotedStyle != 0}
		command.Words = append(command.Words, word)
	}
	return command
}
