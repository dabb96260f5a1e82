package pattern

import (
	"cmp"
	"slices"
	"strings"
)

// sighting is a pattern that some runs have, and others lack.
type sighting struct {
	text    string
	pattern *Pattern
	// runs has a bit for each run that has it.
	runs uint64
	// joined leads to the sighting whose text stands for this one.
	joined *sighting
}

func (s *sighting) leader() *sighting {
	for s.joined != nil {
		s = s.joined
	}
	return s
}

// joinRegrouped gives one text to patterns that may share names and are never in
// one run together: x:{token} and x:{token-32} are one family, without and with
// an odd id. Two rows of one run are known to share no name.
func joinRegrouped(common map[string]string, runs [][]string) {
	var sightings []*sighting
	byText := map[string]*sighting{}
	for i, texts := range runs {
		for _, text := range texts {
			if text = common[text]; byText[text] == nil {
				byText[text] = &sighting{text: text}
				sightings = append(sightings, byText[text])
			}
			byText[text].runs |= 1 << i
		}
	}
	sightings = slices.DeleteFunc(sightings, func(s *sighting) bool {
		if s.runs == 1<<len(runs)-1 {
			return true
		}
		var err error
		s.pattern, err = Parse(s.text)
		return err != nil || len(s.pattern.Parts) == 0
	})
	comparisons := 0
	for _, a := range sightings {
		isSized := a.pattern.hasSized()
		if !isSized && !a.pattern.mayHoldFixedText() || comparisons > maxComparisons {
			continue
		}
		for _, b := range sightings {
			if a.runs&b.runs != 0 || !beginAlike(a.pattern, b.pattern) {
				continue
			}
			comparisons++
			if (isSized || b.pattern.mayHoldFixedText() && a.pattern.fixedBytes() < b.pattern.fixedBytes()) && a.pattern.mayOverlap(b.pattern) {
				joinSightings(a.leader(), b.leader())
			}
		}
	}
	if sessions := byText[expressPrefix+"{token}"]; sessions != nil {
		joinOddSessions(sessions, sightings, len(runs)-1)
	}
	for text, folded := range common {
		common[text] = byText[folded].leader().text
	}
}

// joinOddSessions is for reports saved by 0.1.0, which have rows such as
// sess:{word}_{token} beside sess:{token} for the ids that began like a word.
func joinOddSessions(sessions *sighting, sightings []*sighting, lastRun int) {
	ids := &Pattern{Parts: []Part{{Text: expressPrefix}, {Class: SignedToken, sizes: exactly(expressIDLength)}}}
	for _, s := range sightings {
		parts := s.pattern.Parts
		isOtherKind := len(parts) == 2 && parts[0].Text == expressPrefix && parts[1].Class != Word
		if s.runs>>lastRun == 0 && s.joined == nil && s != sessions.leader() && !isOtherKind &&
			strings.HasPrefix(s.text, expressPrefix) && s.pattern.mayOverlap(ids) {
			s.joined = sessions
		}
	}
}

// joinSightings lets the wider of two patterns stand for both.
func joinSightings(a, b *sighting) {
	rank := func(s *sighting) int {
		if s.pattern.hasSized() {
			return 2*s.pattern.fixedBytes() - 1
		}
		return 2 * s.pattern.fixedBytes()
	}
	switch order := cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a.text, b.text)); {
	case order < 0:
		b.joined = a
	case order > 0:
		a.joined = b
	}
}

func beginAlike(a, b *Pattern) bool {
	x, y := a.Parts[0].Text, b.Parts[0].Text
	return sharedStart(x, y) == min(len(x), len(y))
}

// mayHoldFixedText reports whether another run may have cut the pattern's names
// elsewhere: between a prefix and a token, or at a percent escape.
func (p *Pattern) mayHoldFixedText() bool {
	return slices.ContainsFunc(p.Parts, func(part Part) bool { return part.Class == Opaque || strings.Contains(part.Text, "%") })
}

func (p *Pattern) fixedBytes() (size int) {
	for _, part := range p.Parts {
		size += len(part.Text)
	}
	return size
}
