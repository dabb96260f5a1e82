package keyspace

// Glob is a pattern with the rules of SCAN's MATCH option: * and ? for any
// bytes, [a-z] and [^a] for sets, and a backslash to take the next byte as it
// is. Like the server, it finds no pattern malformed.
//
// Matching takes at most time proportional to pattern length times name length.
type Glob struct {
	text  string
	steps []globStep
}

// globStep is a star, or the set of bytes allowed at one position.
type globStep struct {
	star    bool
	allowed [4]uint64
}

func (s *globStep) allow(c byte)       { s.allowed[c>>6] |= 1 << (c & 63) }
func (s *globStep) allows(c byte) bool { return s.allowed[c>>6]&(1<<(c&63)) != 0 }

func (s *globStep) invert() {
	for i := range s.allowed {
		s.allowed[i] = ^s.allowed[i]
	}
}

// NewGlob compiles pattern.
func NewGlob(pattern string) *Glob {
	glob := &Glob{text: pattern}
	for rest := pattern; rest != ""; {
		var step globStep
		first := rest[0]
		rest = rest[1:]
		switch {
		case first == '*':
			step.star = true
		case first == '?':
			step.invert()
		case first == '[':
			step, rest = parseByteSet(rest)
		case first == '\\' && rest != "":
			step.allow(rest[0])
			rest = rest[1:]
		default:
			step.allow(first)
		}
		glob.steps = append(glob.steps, step)
	}
	return glob
}

// parseByteSet reads what follows a '['. An unclosed set runs to the end of the
// pattern, and a range may be written high to low.
func parseByteSet(text string) (step globStep, rest string) {
	negated := text != "" && text[0] == '^'
	if negated {
		text = text[1:]
	}
	for text != "" && text[0] != ']' {
		switch {
		case text[0] == '\\' && len(text) >= 2:
			step.allow(text[1])
			text = text[2:]
		case len(text) >= 3 && text[1] == '-':
			// Servers on x86-64 compare signed chars, which matters only for a
			// range with one end above 0x7f.
			from, to := int(int8(text[0])), int(int8(text[2]))
			for c := min(from, to); c <= max(from, to); c++ {
				step.allow(byte(c))
			}
			text = text[3:]
		default:
			step.allow(text[0])
			text = text[1:]
		}
	}
	if negated {
		step.invert()
	}
	return step, text[min(1, len(text)):]
}

// String returns the pattern as it was given.
func (g *Glob) String() string { return g.text }

// Matches reports whether the whole name fits the pattern.
func (g *Glob) Matches(name []byte) bool {
	if len(name) == 0 {
		// The server's matcher never lets a star match the empty name, but SCAN
		// does not call it for the pattern "*".
		return g.text == "*" || g.text == ""
	}
	// Only the latest star ever needs to take more bytes: whatever an earlier
	// one could reach, the latest reaches too.
	step, at := 0, 0
	afterStar, starEnd := -1, 0
	for at < len(name) {
		switch {
		case step < len(g.steps) && g.steps[step].star:
			step++
			if step == len(g.steps) {
				return true
			}
			afterStar, starEnd = step, at
		case step < len(g.steps) && g.steps[step].allows(name[at]):
			step++
			at++
		case afterStar >= 0:
			starEnd++
			step, at = afterStar, starEnd
		default:
			return false
		}
	}
	for step < len(g.steps) && g.steps[step].star {
		step++
	}
	return step == len(g.steps)
}
