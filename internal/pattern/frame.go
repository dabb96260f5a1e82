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

// framesOf lists the frames that a word fits, whose fixed text ends at a separator.
func framesOf(word string) (frames []frame) {
	const mostSeparators = 8 // more make a sentence
	starts, ends := []int{0}, []int{len(word)}
	for i := 1; i < len(word)-1 && len(starts) <= mostSeparators; i++ {
		if has(word[i], soft)&has(word[i-1], wordByte) == 1 {
			starts = append(starts, i+1)
		}
		if has(word[i], soft)&has(word[i+1], wordByte) == 1 {
			ends = append(ends, i)
		}
	}
	for _, start := range starts {
		for _, end := range ends {
			f := frame{word[:start], word[end:], end - start}
			if f.size >= shortestID && f.size <= longestID && f.fits([]byte(word)) && !isOrdinaryPhrase([]byte(word[start:end])) {
				frames = append(frames, f)
			}
		}
	}
	return frames
}

// wholeWords maps the key of each branch that stands for one word to that word.
func (n *node) wholeWords() map[string]string {
	words := map[string]string{}
	for key, next := range n.branches.all {
		switch {
		case strings.HasPrefix(key, frameMark):
		case !next.isSuffix:
			words[key] = key
		case next.branches.len() == 1:
			words[key] = key[:len(key)-1] + next.branches.firstKey
		}
	}
	return words
}

// findFrames returns the frames among some words, each with the keys of its words.
// A frame must have most of the words with its fixed text: names of people and
// titles come in many lengths.
func findFrames(words map[string]string, leastWords int) map[frame][]string {
	candidates := map[frame][]string{}
	for key, word := range words {
		for _, f := range framesOf(word) {
			candidates[f] = append(candidates[f], key)
		}
	}
	maps.DeleteFunc(candidates, func(_ frame, keys []string) bool { return len(keys) < leastWords })
	found := map[frame][]string{}
	for _, f := range slices.SortedFunc(maps.Keys(candidates), moreSpecific) {
		keys := slices.DeleteFunc(slices.Clone(candidates[f]), func(key string) bool { return words[key] == "" })
		if len(keys) < leastWords {
			continue
		}
		alike := 0
		for _, word := range words {
			if strings.HasPrefix(word, f.before) && strings.HasSuffix(word, f.after) {
				alike++
			}
		}
		if 3*len(keys) >= 2*alike {
			found[f] = keys
			for _, key := range keys {
				delete(words, key)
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
	frames, left := findFrames(n.wholeWords(), leastWords), n.branches.len()
	for _, keys := range frames {
		left -= len(keys) - 1
	}
	if left > mostLeft || len(frames) == 0 {
		return false
	}
	for f, keys := range frames {
		into := n.branches.find([]byte(f.key()))
		if into == nil {
			into = new(node)
			n.addFrame(f, into)
		}
		for _, key := range keys {
			m.mergeWord(into, n.branches.remove(key))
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
