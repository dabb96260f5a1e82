package pattern

// step is one byte of a name, in a description that may allow too much but
// never too little.
type step struct {
	// any is empty for a fixed byte.
	any                  symbols
	fixed                byte
	optional, repeatable bool
}

func appendSteps(steps []step, of symbols, size sizes) []step {
	for range size.least {
		steps = append(steps, step{any: of})
	}
	if size.most == anySize {
		return append(steps, step{any: of, optional: true, repeatable: true})
	}
	for range size.most - size.least {
		steps = append(steps, step{any: of, optional: true})
	}
	return steps
}

// sizesOf holds the lengths of the classes for which they say much.
var sizesOf = map[Class]sizes{
	Int: {1, 21}, Timestamp: {1, 21}, CompactDate: {1, 21}, ShortHex: {1, 21}, Hex: {17, anySize},
	UUID: {36, 36}, Date: {10, 10}, Opaque: {shortestID, anySize}, Rest: {0, anySize},
}

func (p *Pattern) steps() (steps []step) {
	for _, part := range p.Parts {
		size, isKnown := sizesOf[part.Class]
		switch {
		case part.Class == Literal:
			for i := range len(part.Text) {
				steps = append(steps, step{fixed: part.Text[i]})
			}
			continue
		case part.Class.isSized():
			size = part.sizes
		case !isKnown:
			size = sizes{1, anySize}
		case part.Class.kind() == Int:
			steps = append(steps, step{fixed: '-', optional: true})
		}
		steps = appendSteps(steps, symbolsOf[part.Class], size)
	}
	return steps
}

func (s step) meets(other step) bool {
	switch {
	case s.any == 0 && other.any == 0:
		return s.fixed == other.fixed
	case s.any == 0:
		return symbolOf[s.fixed]&other.any != 0
	case other.any == 0:
		return symbolOf[other.fixed]&s.any != 0
	}
	return s.any&other.any != 0
}

// canMeet reports whether one name could fit both descriptions.
func canMeet(a, b []step) bool {
	// reached[j] says that one text can end before a[i] and before b[j].
	reached, next := make([]bool, len(b)+1), make([]bool, len(b)+1)
	reached[0] = true
	for i := 0; ; i++ {
		isAlive := false
		for j, ok := range reached {
			if !ok {
				continue
			}
			isAlive = true
			meet := i < len(a) && j < len(b) && a[i].meets(b[j])
			if j < len(b) && (b[j].optional || meet && a[i].repeatable) {
				reached[j+1] = true
			}
			if i < len(a) && (a[i].optional || meet && b[j].repeatable) {
				next[j] = true
			}
			if meet {
				next[j+1] = true
			}
		}
		if i == len(a) || !isAlive {
			return reached[len(b)]
		}
		reached, next = next, reached
		clear(next)
	}
}

// mayOverlap reports whether some name could match both patterns.
func (p *Pattern) mayOverlap(other *Pattern) bool {
	return p.Java == other.Java && canMeet(p.steps(), other.steps())
}
