package pattern

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"redisops/internal/keyspace"
)

// shapeRule is one shape, cut at its stars.
type shapeRule struct {
	owner  Owner
	pieces [][]byte
	// needs rules out most shapes without a search.
	needs pairSet
}

// pairSet has a bit for each pair of bytes in a row, whatever their letter case. Pairs may share a bit.
type pairSet [2]uint64

func pairsOf(texts ...[]byte) (set pairSet) {
	for _, text := range texts {
		for i := 1; i < len(text); i++ {
			bit := (uint(text[i-1]|0x20)*37 + uint(text[i]|0x20)) & 127
			set[bit>>6] |= 1 << (bit & 63)
		}
	}
	return set
}

func (s pairSet) isIn(other pairSet) bool { return s[0]&^other[0]|s[1]&^other[1] == 0 }

// ruleRun is some rules in a row that need some of the same pairs, so that one test can rule them all out.
type ruleRun struct {
	needs pairSet
	rules []*shapeRule
}

func appendRule(runs []ruleRun, rule *shapeRule) []ruleRun {
	const leastShared = 2
	if len(runs) > 0 {
		last := &runs[len(runs)-1]
		shared := pairSet{last.needs[0] & rule.needs[0], last.needs[1] & rule.needs[1]}
		if bits.OnesCount64(shared[0])+bits.OnesCount64(shared[1]) >= leastShared {
			last.needs, last.rules = shared, append(last.rules, rule)
			return runs
		}
	}
	return append(runs, ruleRun{rule.needs, []*shapeRule{rule}})
}

// shapeRules lists, for each first byte of a shape, the rules that can match it.
var shapeRules = sync.OnceValue(func() *[256][]ruleRun {
	var marks []string
	for class := Int; class <= Binary; class++ {
		marks = append(marks, "{"+class.String()+"}", string([]byte{mark, byte(class.kind())}))
	}
	toShape := strings.NewReplacer(marks...)
	var index [256][]ruleRun
	for _, framework := range frameworks {
		for i, kind := range framework.kinds {
			for shape := range strings.SplitSeq(kind.shapes, " ") {
				pieces := bytes.Split([]byte(toShape.Replace(shape)), []byte("*"))
				rule := &shapeRule{ownerOf(framework.name, &framework.kinds[i]), pieces, pairsOf(pieces...)}
				for first := range index {
					if shape[0] == '*' || rule.pieces[0][0] == byte(first) {
						index[first] = appendRule(index[first], rule)
					}
				}
			}
		}
	}
	return &index
})

func (r *shapeRule) matches(shape []byte) bool {
	last := len(r.pieces) - 1
	if last == 0 {
		return bytes.Equal(shape, r.pieces[0])
	}
	shape, ok := bytes.CutPrefix(shape, r.pieces[0])
	if ok {
		shape, ok = bytes.CutSuffix(shape, r.pieces[last])
	}
	for i := 1; ok && i < last; i++ {
		_, shape, ok = bytes.Cut(shape, r.pieces[i])
	}
	return ok
}

// Owner returns the framework that the name belongs to, and its role.
func (n *Name) Owner() Owner { return *n.findOwner() }

// OwnerAs is [Name.Owner] and [Owner.OfType] in one, which is quicker for every key of a walk.
func (n *Name) OwnerAs(t keyspace.Type) Owner {
	owner := n.findOwner()
	if owner.kind.isRefutedBy(t) {
		owner = &nobody
	}
	return *owner
}

func (n *Name) findOwner() *Owner {
	if n.owner == nil {
		n.owner = shapeOwner(n.shape)
	}
	if n.owner.Framework == "" || n.owner == &springCacheEntry {
		return cmp.Or(n.ownerByIDs(), n.owner)
	}
	return n.owner
}

// ownerByIDs recognises the names whose shape does not tell. It returns nil for any other.
func (n *Name) ownerByIDs() *Owner {
	switch {
	case len(n.IDs) == 0, len(n.IDs) == 1 && n.IDs[0].Class != Binary:
	case n.isSidekiqProcess():
		return &sidekiqProcess
	case n.isSidekiqHistogram():
		return &sidekiqHistogram
	case n.isSymfonyTag():
		return &symfonyTag
	}
	return nil
}

// MainKey returns the key that a framework's companion key belongs to, and its
// owner, or nil. A Redisson object or a Celery queue has whatever plain name it
// was given, so only such a companion shows whose it is.
func (n *Name) MainKey() ([]byte, Owner) {
	switch n.findOwner().Framework {
	case redisson:
		tag, _ := keyspace.HashTag(n.Text)
		return tag, redissonObject
	case celery:
		queue, found := bytes.CutPrefix(n.Text, []byte("_kombu.binding."))
		if !found {
			queue, _, found = bytes.Cut(n.Text, []byte("\x06\x16"))
		}
		if found {
			return queue, *shapeOwner([]byte("celery"))
		}
	}
	return nil, Owner{}
}

// unowned has the owner of a name of no framework, for each role.
var unowned = map[Role]*Owner{
	RoleQueue: {Role: RoleQueue}, RoleLock: {Role: RoleLock}, RoleCache: {Role: RoleCache}, RoleSession: {Role: RoleSession},
}

var nobody Owner

func shapeOwner(shape []byte) *Owner {
	shape = bytes.TrimPrefix(shape, []byte{mark, javaMark})
	if len(shape) == 0 {
		return &nobody
	}
	has := pairsOf(shape)
	for _, alike := range shapeRules()[shape[0]] {
		if !alike.needs.isIn(has) {
			continue
		}
		for _, rule := range alike.rules {
			if rule.needs.isIn(has) && rule.matches(shape) {
				return &rule.owner
			}
		}
	}
	if isSpringCache(shape) {
		return &springCacheEntry
	}
	for _, stem := range roleStems {
		if stem.isIn(has) {
			return cmp.Or(unowned[guessRole(shape)], &nobody)
		}
	}
	return &nobody
}

// roleStems has a part of each word that [roleOfWord] knows.
var roleStems = [...]pairSet{
	pairsOf([]byte("lock")), pairsOf([]byte("mutex")), pairsOf([]byte("sess")), pairsOf([]byte("cache")), pairsOf([]byte("queue")),
}

// isSpringCache recognises cacheName::key. Where single colons come first, as in
// shop:cart::7, the empty segment is more likely a missing value.
func isSpringCache(shape []byte) bool {
	colon := bytes.IndexByte(shape, ':')
	return colon > 0 && shape[0] != mark && len(shape) > colon+2 && shape[colon+1] == ':' && shape[colon+2] != ':' ||
		bytes.Contains(shape, []byte("::SimpleKey ["))
}

// isSidekiqProcess recognises host:pid:nonce. Any word may be a host's name, so
// the nonce must have 12 hex digits, or 6 after a name that is more than letters.
func (n *Name) isSidekiqProcess() bool {
	count := len(n.IDs)
	if count < 2 || n.IDs[count-1].Class != ShortHex || bytes.Count(n.Text, []byte(":")) != 2 {
		return false
	}
	pid, nonce := n.IDs[count-2], n.IDs[count-1]
	if pid.Class != Int || nonce.End != len(n.Text) || pid.Start < 2 || n.Text[pid.Start-1] != ':' || nonce.Start != pid.End+1 {
		return false
	}
	size := nonce.End - nonce.Start
	_, host := run(n.Text, 0, ^hard)
	return size == 12 || size == 6 && !host.only(letter)
}

// isSidekiqHistogram recognises JobClass-day-hour:minute, as early releases of Sidekiq 7 write it.
func (n *Name) isSidekiqHistogram() bool {
	count := len(n.IDs)
	if count < 3 || has(n.Text[0], upper) == 0 || n.IDs[count-3].Start == 0 {
		return false
	}
	dash := n.IDs[count-3].Start - 1
	return max(layoutEnd(n.Text, dash, "-99-99:9"), layoutEnd(n.Text, dash, "-99-99:99")) == len(n.Text)
}

// isSymfonyTag looks for the word that Symfony sets in control bytes, which make it part of an id.
func (n *Name) isSymfonyTag() bool {
	return slices.ContainsFunc(n.IDs, func(id Token) bool { return id.Class == Binary }) &&
		(bytes.Contains(n.Text, []byte("\x00tags\x00")) || bytes.Contains(n.Text, []byte("\x01tags\x01")))
}

const (
	expressPrefix   = "sess:"
	expressIDLength = 32
)

// expressSessionMarks recognises the ids that express-session makes, 24 random bytes
// in base64 for URLs, however much of one looks like a word.
func expressSessionMarks(name []byte) (marks symbols, ok bool) {
	if len(name) != len(expressPrefix)+expressIDLength || !hasPrefix(name, expressPrefix) {
		return 0, false
	}
	id := name[len(expressPrefix):]
	marks = symbolsIn(id) &^ lettersAndDigits
	return marks, marks&^signs == 0 && !isPlainText(id)
}

// guessRole goes by the words of a name. A lock on a cache entry is a lock;
// otherwise the first telling word counts.
func guessRole(shape []byte) (role Role) {
	var folded [len("sessions")]byte
	for at := 0; at < len(shape); {
		// A word ends at its next capital, as in userCache.
		end, _ := run(shape, at, upper)
		end, _ = run(shape, end, lower)
		if end-at >= len("lock") && end-at <= len(folded) {
			for i, c := range shape[at:end] {
				folded[i] = c | 0x20
			}
			if found := roleOfWord(folded[:end-at]); found == RoleLock || role == "" {
				role = found
			}
		}
		at = max(end, at+1)
	}
	return role
}

func roleOfWord(word []byte) Role {
	switch string(word) {
	case "lock", "locks", "mutex", "redlock":
		return RoleLock
	case "session", "sessions", "sess":
		return RoleSession
	case "cache", "caches", "cached":
		return RoleCache
	case "queue", "queues":
		return RoleQueue
	}
	return ""
}

var (
	bareFrameworkWords = []string{"queues", "retry", "schedule", "dead", "processes", "celery", "unacked"}
	bullWords          = []string{
		"wait", "active", "delayed", "completed", "failed", "paused", "events", "meta", "id", "marker",
		"prioritized", "stalled", "stalled-check", "waiting-children", "repeat", "limiter", "pc",
	}
)

// fixFrameworkWords keeps a framework's own words out of folding, where they
// share a position with names that its users choose, such as custom job ids.
func (n *Name) fixFrameworkWords() {
	if len(n.tokens) == 0 {
		return
	}
	first, last := &n.tokens[0], &n.tokens[len(n.tokens)-1]
	switch {
	case hasPrefix(n.Text, "bull:") && first.Class == Word:
		first.Class = Literal
		if last.Class == Word && isAmong(bullWords, n.Text[last.Start:]) {
			last.Class = Literal
		}
	case len(n.tokens) == 1 && isAmong(bareFrameworkWords, n.Text):
		first.Class = Literal
	}
}

func isAmong(words []string, word []byte) bool {
	return slices.ContainsFunc(words, func(w string) bool { return w == string(word) })
}
