// Package pattern sorts key names into families such as shop:cart:{int}.
//
// Start at [Miner]: it finds the patterns of a stream of names in bounded memory,
// and analyses keep their own figures for each with [Attach]. A [Pattern]'s text
// alone decides which names belong to it, so [Selector] needs no earlier pass.
// [Name] takes one name apart and knows the framework that owns it. [Common]
// brings the patterns of two runs to the same level of detail.
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/keyspace"
)

// Other is the text of the row for the names that share no pattern.
const Other = "{other}"

const (
	javaPrefix = "{java}"
	// literalBrace stands for a name's own brace where that would read as a placeholder.
	literalBrace = "{brace}"
)

// Part is a placeholder, or literal text together with its separators.
type Part struct {
	Class Class
	// Text is empty unless Class is Literal.
	Text string

	sizes sizes
}

// Pattern describes a family of names. It is safe for concurrent use.
type Pattern struct {
	// Java says that the names are Java-serialised, and Parts describe what is inside.
	Java  bool
	Parts []Part
}

func (p *Pattern) addLiteral(text string) {
	if last := len(p.Parts) - 1; last >= 0 && p.Parts[last].Class == Literal {
		p.Parts[last].Text += text
	} else if text != "" {
		p.Parts = append(p.Parts, Part{Text: text})
	}
}

func (p *Pattern) addWord(word sharedWord) {
	p.addLiteral(word.text)
	if word.text == "" {
		p.Parts = append(p.Parts, Part{Class: Word})
	} else if word.anyDigits {
		p.Parts = append(p.Parts, Part{Class: Int})
	}
}

// Parse reads a pattern as [Pattern.String] writes it. Braces around anything
// but the name of a placeholder are a hash tag, and stand for themselves.
func Parse(spelled string) (*Pattern, error) {
	if spelled == "" {
		return nil, errors.New("the pattern is empty: copy a row of `redisops memory`, such as 'shop:cart:{int}'")
	}
	raw, err := keyspace.ParseName(spelled)
	if err != nil {
		return nil, err
	}
	var p Pattern
	var text string
	text, p.Java = strings.CutPrefix(string(raw), javaPrefix)
	for text != "" {
		switch word, part := reservedAt(text); word {
		case "":
			size := 1 + strings.IndexByte(text[1:]+"{", '{')
			p.addLiteral(text[:size])
			text = text[size:]
		case literalBrace:
			p.addLiteral("{")
			text = text[len(word):]
		case Other:
			return nil, errors.New(Other + " holds whatever fits no other row, so no name can be tested against it: select those keys " +
				"with --match, or declare a pattern for them")
		case javaPrefix:
			return nil, errors.New(javaPrefix + " can only begin a pattern")
		default:
			p.Parts = append(p.Parts, part)
			text = text[len(word):]
		}
	}
	return &p, p.checkWildcards()
}

// reservedAt returns the word in braces that text begins with, if it has a meaning.
func reservedAt(text string) (word string, placeholder Part) {
	if text[0] != '{' {
		return "", Part{}
	}
	word = text[:1+strings.IndexByte(text[:min(len(text), len("{base64-100-128}"))], '}')]
	if word == Other || word == javaPrefix || word == literalBrace {
		return word, Part{}
	}
	if i := slices.Index(classNames[:], strings.TrimSuffix(strings.TrimPrefix(word, "{"), "}")); i > 0 && !Class(i).isSized() {
		return word, Part{Class: Class(i)}
	}
	if part, ok := parseSized(word); ok {
		return word, part
	}
	return "", Part{}
}

// checkWildcards keeps matching cheap: each {any} of a segment multiplies the
// ways to try, and so does each range of lengths.
func (p *Pattern) checkWildcards() error {
	const maxAnyPerSegment, maxRanges = 2, 2
	inSegment, ranges := 0, 0
	for i, part := range p.Parts {
		switch {
		case part.Class == Rest && i < len(p.Parts)-1:
			return errors.New("{rest} can only end a pattern: use {any} for one segment")
		case part.Class == Any:
			if inSegment++; inSegment > maxAnyPerSegment {
				return fmt.Errorf("a segment has more than %d {any}: one {any} already stands for a whole segment", maxAnyPerSegment)
			}
		case part.sizes.least < part.sizes.most:
			if ranges++; ranges > maxRanges {
				return fmt.Errorf("more than %d placeholders have a range of lengths: use {any} for a whole segment", maxRanges)
			}
		case strings.ContainsAny(part.Text, hardSeparators):
			inSegment = 0
		}
	}
	return nil
}

// String returns the pattern in the spelling of key names.
func (p *Pattern) String() string {
	var text []byte
	if p.Java {
		text = append(text, javaPrefix...)
	}
	for _, part := range p.Parts {
		if part.Class != Literal {
			text = append(text, part.Placeholder()...)
		}
		for i := range len(part.Text) {
			if word, _ := reservedAt(part.Text[i:]); word != "" {
				text = append(text, literalBrace...)
			} else {
				text = append(text, part.Text[i])
			}
		}
	}
	return keyspace.Spell(text)
}

// sampleOf holds a member of each class.
var sampleOf = [classCount]string{
	Word: "w", Int: "7", Timestamp: "1700000000", CompactDate: "20260817", ShortHex: "ab12cd",
	Hex: "ab12cd34ab12cd34ab12cd34", UUID: "ab12cd34-0000-4000-8000-ab12cd34ab12", Date: "2026-08-17",
	DateTime: "2026-08-17T10:00:00Z", IP: "192.0.2.1", MAC: "0a:1b:2c:3d:4e:5f", Email: "w@example.com",
	Opaque: "x1Y2z3W4v5U6t7S8", Binary: "\x00", ID: "7", Any: "w", Rest: "w",
}

func (part Part) sample() string {
	switch {
	case part.Class == Code:
		return strings.Repeat("7", int(part.sizes.least))
	case part.Class.isSized():
		return strings.Repeat(sampleOf[Opaque], longestID/len(sampleOf[Opaque]))[:part.sizes.most]
	}
	return part.Text + sampleOf[part.Class]
}

// sample returns a made-up name of the pattern.
func (p *Pattern) sample() *Name {
	var text []byte
	for _, part := range p.Parts {
		text = append(text, part.sample()...)
	}
	name := new(Name)
	name.read(text, p.Java)
	return name
}

// Owner returns the framework that the pattern's names belong to, and their role.
func (p *Pattern) Owner() Owner { return p.sample().Owner() }

// Pattern returns the name with its ids replaced by placeholders and all its
// words kept: its row, if no position folds.
func (n *Name) Pattern() *Pattern {
	p := &Pattern{Java: n.Java}
	from := 0
	for _, id := range n.IDs {
		p.addLiteral(string(n.Text[from:id.Start]))
		p.Parts = append(p.Parts, Part{Class: id.Class})
		from = id.End
	}
	if len(n.IDs) > maxTokens {
		p.Parts = append(p.Parts, Part{Class: Rest}) // it may hold ids that were not listed
	} else {
		p.addLiteral(string(n.Text[from:]))
	}
	return p
}

// Prefixes returns the text of the pattern up to each separator between its
// levels, and then the whole. A hash tag is never cut.
func (p *Pattern) Prefixes() (prefixes []string) {
	separators := "._-"
	if slices.ContainsFunc(p.Parts, func(part Part) bool { return strings.ContainsAny(part.Text, ":/|#") }) {
		separators = ":/|#"
	}
	inTag := false
	for i, part := range p.Parts {
		for at, c := range []byte(part.Text) {
			inTag = c == '{' || inTag && c != '}'
			isEnd := i == len(p.Parts)-1 && at == len(part.Text)-1
			if !inTag && !isEnd && strings.IndexByte(separators, c) >= 0 {
				prefix := Pattern{p.Java, append(p.Parts[:i:i], Part{Text: part.Text[:at+1]})}
				prefixes = append(prefixes, prefix.String())
			}
		}
	}
	return append(prefixes, p.String())
}

// HasPart reports whether the pattern has a part of one of the classes.
func (p *Pattern) HasPart(classes ...Class) bool {
	return slices.ContainsFunc(p.Parts, func(part Part) bool { return slices.Contains(classes, part.Class) })
}
