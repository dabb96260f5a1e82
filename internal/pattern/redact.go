package pattern

import (
	"strconv"
	"strings"
	"sync"
)

// Redactor turns names and patterns into text that is fit to leave the team. It
// keeps only what is known to be harmless: placeholders, punctuation, ordinary
// words, the frameworks' words and those that it is told. Any other word gets an
// alias such as {word7}, the same one every time. Aliases are numbered as they
// come, so they tell nothing about the word. A Redactor is for one goroutine.
type Redactor struct {
	declared []*Pattern
	matcher  *matcher
	harmless map[string]bool
	aliases  map[string]string
	// aliasedBytes is the memory that aliases take.
	aliasedBytes int
	// byShape remembers results, so that most names need no pattern built.
	byShape map[string]string
	key     []byte
	name    Name
}

const (
	// maxAliasedBytes keeps the memory flat for any number of names. Beyond it,
	// their new words are all {word}.
	maxAliasedBytes = 8 << 20
	aliasOverhead   = 64
	maxShapes       = 10_000
)

// NewRedactor returns a redactor that shows a name as the first of the declared
// patterns that it matches. It keeps the words of the harmless texts.
func NewRedactor(declared []*Pattern, harmless ...string) *Redactor {
	r := &Redactor{
		declared: declared, matcher: newMatcher(declared...),
		harmless: map[string]bool{}, aliases: map[string]string{}, byShape: map[string]string{},
	}
	for _, text := range harmless {
		for word := range strings.FieldsFuncSeq(text, isPunctuation) {
			r.harmless[word] = true
		}
	}
	return r
}

func isPunctuation(c rune) bool { return c < 0x80 && traitsOf[c]&wordByte == 0 }

// frameworkWords holds, in small letters, the words in the frameworks' shapes.
var frameworkWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for _, framework := range frameworks {
		for _, kind := range framework.kinds {
			for word := range strings.FieldsFuncSeq(strings.ToLower(kind.shapes+" "+kind.words), isPunctuation) {
				words[word] = true
			}
		}
	}
	return words
})

// Name returns the spelled pattern of a name, with aliases.
func (r *Redactor) Name(name []byte) string {
	n := &r.name
	n.Read(name)
	own := r.matcher.first(n)
	if own >= 0 {
		r.key = strconv.AppendInt(append(r.key[:0], mark, mark), int64(own), 10)
	} else {
		// The shape has the kind of each id, and the pattern its class.
		r.key = append(r.key[:0], n.shape...)
		for _, id := range n.IDs {
			r.key = append(r.key, mark, byte(id.Class))
		}
	}
	masked, isKnown := r.byShape[string(r.key)]
	canKeep := own >= 0 || n.Shape() != nil
	switch {
	case isKnown && canKeep:
		return masked
	case own >= 0:
		masked = r.mask(r.declared[own], false)
	default:
		masked = r.mask(n.Pattern(), true)
	}
	if canKeep && len(r.byShape) < maxShapes {
		r.byShape[string(r.key)] = masked
	}
	return masked
}

// Pattern returns a spelled pattern with aliases. Different patterns stay different.
func (r *Redactor) Pattern(spelled string) string {
	if spelled == "" {
		return ""
	}
	p, err := Parse(spelled)
	if err != nil {
		return Other
	}
	return r.mask(p, false)
}

// Alias returns an alias for all of a text, such as a client's name and host, of which no word is known to be harmless.
func (r *Redactor) Alias(text string) string {
	if text == "" {
		return ""
	}
	var masked Pattern
	r.addAlias(&masked, []byte(text), false)
	return masked.String()
}

func (r *Redactor) mask(p *Pattern, isName bool) string {
	masked := Pattern{Java: p.Java}
	for _, part := range p.Parts {
		if part.Class != Literal {
			masked.Parts = append(masked.Parts, part)
		}
		for text := []byte(part.Text); len(text) > 0; {
			start, _ := run(text, 0, ^wordByte)
			if start > 0 && text[start-1] == '%' && escapeLength(text[start-1:]) == 3 && isEscapedSign(text[start:]) {
				start += 2
			}
			end, _ := run(text, start, wordByte)
			masked.addLiteral(string(text[:start]))
			r.maskWord(&masked, text[start:end], isName)
			text = text[end:]
		}
	}
	return masked.String()
}

// isEscapedSign reports whether the two hex digits after a percent sign stand for punctuation.
func isEscapedSign(hex []byte) bool {
	c, err := strconv.ParseUint(string(hex[:2]), 16, 8)
	return err == nil && isPunctuation(rune(c))
}

func (r *Redactor) maskWord(p *Pattern, word []byte, isName bool) {
	const longestVersion = len("v10")
	stem := word[:stemLength(word)]
	switch {
	case len(word) == 0:
	case r.isHarmless(word), len(word) <= longestVersion && string(stem) == "v":
		p.addLiteral(string(word))
	case !r.isHarmless(stem):
		r.addAlias(p, word, isName)
	case isName:
		p.addWord(sharedWord{string(stem), true})
	default:
		p.addLiteral(string(stem))
		r.addAlias(p, word[len(stem):], isName)
	}
}

func (r *Redactor) isHarmless(word []byte) bool {
	return len(word) == 1 && has(word[0], letter) == 1 || r.harmless[string(word)] || isOrdinaryPhrase(word) ||
		len(word) <= maxPlainWord && frameworkWords()[strings.ToLower(string(word))]
}

func (r *Redactor) addAlias(p *Pattern, word []byte, isName bool) {
	alias, isKnown := r.aliases[string(word)]
	switch {
	case isKnown:
	case isName && r.aliasedBytes > maxAliasedBytes:
		p.addWord(sharedWord{})
		return
	default:
		alias = "{word" + strconv.Itoa(len(r.aliases)+1) + "}"
		r.aliases[string(word)] = alias
		r.aliasedBytes += len(word) + aliasOverhead
	}
	p.addLiteral(alias)
}
