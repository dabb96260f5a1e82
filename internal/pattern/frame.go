package pattern

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A frame stands for the words that are ids of one length between fixed text,
// such as user_ and eight letters. Where a position has too many words, frames
// keep such families apart from one another and from a fixed word beside them.
// No row's text says that, so a frame lasts only if all its leaves are gathered.
type frame struct {
	before, after string
	size          int
}

// frameMark begins the key of a frame's branch. No word holds it.
const frameMark = "\x01"

func (f frame) key() string {
	return frameMark + f.before + strings.Repeat(frameMark, f.size) + f.after
}

func (f frame) fits(word []byte) bool {
	end := len(f.before) + f.size
	return len(word) == end+len(f.after) && hasPrefix(word, f.before) && string(word[end:]) == f.after &&
		symbolsIn(word[len(f.before):end])&^symbolsOf[SignedToken] == 0
}

// framed is a frame and its branch.
type framed struct {
	frame
	next *node
}

// moreSpecific sorts the frames with the most fixed text first.
func moreSpecific(a, b frame) int {
	return cmp.Or(cmp.Compare(len(b.before)+len(b.after), len(a.before)+len(a.after)),
		strings.Compare(a.before, b.before), strings.Compare(a.after, b.after), cmp.Compare(a.size, b.size))
}

func (n *node) addFrame(f frame, next *node) {
	n.branches.add(f.key(), next)
	n.frames = append(n.frames, framed{f, next})
	slices.SortFunc(n.frames, func(a, b framed) int { return moreSpecific(a.frame, b.frame) })
}

// wordBranch is a branch that stands for one word.
type wordBranch struct {
	key, word string
	// befores and afters list the texts that could be fixed around an id in the word.
	befores, afters []string
	isTaken         bool
}

func newWordBranch(key, word string) *wordBranch {
	const mostSeparators = 8 // more make a sentence
	w := &wordBranch{key: key, word: word, befores: []string{""}, afters: []string{""}}
	for i := 1; i < len(word)-1 && len(w.befores)+len(w.afters) <= 2*mostSeparators; i++ {
		if has(word[i], soft) == 0 {
			continue
		}
		if len(word)-(i+1) >= shortestID && has(word[i-1], wordByte) == 1 {
			w.befores = append(w.befores, word[:i+1])
		}
		if i >= shortestID && has(word[i+1], wordByte) == 1 {
			w.afters = append(w.afters, word[i:])
		}
	}
	return w
}

func (n *node) wordBranches() (words []*wordBranch) {
	for key, next := range n.branches.all {
		switch {
		case strings.HasPrefix(key, frameMark):
		case !next.isSuffix:
			words = append(words, newWordBranch(key, key))
		case next.branches.len() == 1:
			words = append(words, newWordBranch(key, key[:len(key)-1]+next.branches.firstKey))
		}
	}
	return words
}

// byFixedText lists the words under each frame, without a size, that enough of them could have.
func byFixedText(words []*wordBranch, leastWords int) map[frame][]*wordBranch {
	befores, afters := make(map[string]int, len(words)), make(map[string]int, len(words))
	for _, w := range words {
		for _, before := range w.befores {
			befores[before]++
		}
		for _, after := range w.afters {
			afters[after]++
		}
	}
	alike := map[frame][]*wordBranch{}
	for _, w := range words {
		w.afters = slices.DeleteFunc(w.afters, func(after string) bool { return afters[after] < leastWords })
		for _, before := range slices.DeleteFunc(w.befores, func(before string) bool { return befores[before] < leastWords }) {
			for _, after := range w.afters {
				f := frame{before: before, after: after}
				alike[f] = append(alike[f], w)
			}
		}
	}
	return alike
}

// findFrames returns the frames among some words, each with its words. A frame
// must have most of the words with its fixed text: names of people and titles
// come in many lengths.
func findFrames(words []*wordBranch, leastWords int) map[frame][]*wordBranch {
	alike, found := byFixedText(words, leastWords), map[frame][]*wordBranch{}
	for _, f := range slices.SortedFunc(maps.Keys(alike), moreSpecific) {
		members := slices.DeleteFunc(alike[f], func(w *wordBranch) bool { return w.isTaken })
		enough := max(leastWords, (2*len(members)+2)/3)
		if len(members) < enough {
			continue
		}
		// A length that most of them have is also the median.
		slices.SortFunc(members, func(a, b *wordBranch) int { return len(a.word) - len(b.word) })
		f.size = len(members[len(members)/2].word) - len(f.before) - len(f.after)
		if f.size < shortestID || f.size > longestID {
			continue
		}
		members = slices.DeleteFunc(members, func(w *wordBranch) bool {
			return !f.fits([]byte(w.word)) || isOrdinaryPhrase([]byte(w.word[len(f.before):][:f.size]))
		})
		if len(members) >= enough {
			found[f] = members
			for _, w := range members {
				w.isTaken = true
			}
		}
	}
	return found
}

// The least words that make a frame: where the position would fold otherwise, and where not.
const (
	wordsInsteadOfFold = 5
	wordsOfOneLength   = 16
)

// frameOverflow makes room in a full position, if frames can free half of it.
func (m *Miner) frameOverflow(n *node) bool { return m.frameWords(n, wordsInsteadOfFold, maxWords/2) }

// frameWords replaces the words of n that are ids by frames. It does nothing, and
// reports false, if that would leave more than the given number of branches.
func (m *Miner) frameWords(n *node, leastWords, mostLeft int) bool {
	if n.isSuffix {
		return false
	}
	frames, left := findFrames(n.wordBranches(), leastWords), n.branches.len()
	for _, words := range frames {
		left -= len(words) - 1
	}
	if left > mostLeft || len(frames) == 0 {
		return false
	}
	for f, words := range frames {
		into := n.branches.find([]byte(f.key()))
		if into == nil {
			into = new(node)
			n.addFrame(f, into)
		}
		for _, w := range words {
			m.mergeWord(into, n.branches.remove(w.key))
		}
	}
	return true
}

// hasLooseFrames reports whether n has to fold after all.
func (n *node) hasLooseFrames() bool {
	if len(n.frames) == 0 {
		return false
	}
	for key, next := range n.branches.all {
		// A row such as user{int} could match words that a frame took.
		if next.isSuffix && next.wild != nil && !next.isGathered(0) || strings.HasPrefix(key, frameMark) && !next.isGathered(0) {
			return true
		}
	}
	return false
}
