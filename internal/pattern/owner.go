package pattern

import (
	"bytes"
	"slices"
	"strings"
	"sync"
)

// Role is what a key is for.
type Role string

// The roles. The empty one is unknown.
const (
	RoleQueue   Role = "queue"
	RoleLock    Role = "lock"
	RoleCache   Role = "cache"
	RoleSession Role = "session"
)

// Owner tells whose a name is.
type Owner struct {
	// Framework is empty unless the name has a known framework's shape.
	Framework string
	// Role comes from the framework, or else is a guess from the name's words.
	// A framework's registries and indexes, which rightly never expire, have none.
	Role Role
}

// frameworkShapes lists the names of each framework; the first match counts.
// A shape is a glob whose only special byte is *, with placeholders for ids.
var frameworkShapes = []struct {
	Owner
	shapes string
}{
	{Owner{"Sidekiq", RoleQueue}, "retry schedule dead queue:*"},
	{Owner{"Sidekiq", ""}, "queues processes stat:processed stat:failed stat:processed:{date} stat:failed:{date} it-{hex} j|{int}|* h|*-{int}-{int}:{int} " +
		"*:{int}:{shorthex}:work *:{int}:{shorthex}-signals"},
	{Owner{"BullMQ", RoleLock}, "bull:*:lock bull:*:stalled-check {*}:*:stalled-check"},
	{Owner{"BullMQ", RoleQueue}, "bull:*:* {*}:*:wait {*}:*:delayed {*}:*:prioritized {*}:*:marker {*}:*:waiting-children"},
	{Owner{"Celery", RoleLock}, "unacked_mutex"},
	{Owner{"Celery", RoleQueue}, "celery unacked unacked_index *\x06\x16{int}"},
	{Owner{"Celery", ""}, "celery-task-meta-* celery-taskset-meta-* chord-unlock-* _kombu.binding.* *.celery.pidbox celeryev.{uuid}"},
	{Owner{"RQ", RoleQueue}, "rq:queue:* rq:job:* rq:wip:* rq:scheduled:* rq:deferred:*"},
	{Owner{"RQ", ""}, "rq:*"},
	{Owner{"asynq", RoleLock}, "asynq:{*}:unique:*"},
	{Owner{"asynq", RoleQueue}, "asynq:{*}:t:* asynq:{*}:pending asynq:{*}:active asynq:{*}:scheduled asynq:{*}:retry"},
	{Owner{"asynq", ""}, "asynq:*"},
	{Owner{"Spring Session", ""}, "spring:session:index:* spring:session:sessions:*:idx spring:session:sessions:expirations"},
	{Owner{"Spring Session", RoleSession}, "spring:session:*"},
	{Owner{"Redisson", RoleQueue}, "redisson_delay_queue*"},
	{Owner{"Redisson", ""}, "redisson_* {*}:redisson_options"},
	{Owner{"Laravel", RoleQueue}, "queues:* laravel*queues:* *_database_queues:* *-database-queues:*"},
	{Owner{"Laravel", ""}, "laravel*:standard_ref laravel*:forever_ref laravel*tag:*:entries laravel*horizon:* *_horizon:* *_database_*tag:*:entries"},
	{Owner{"Laravel", RoleCache}, "laravel*cache* laravel:{hex}:* *_database_*_cache* *-database-*-cache*"},
	{Owner{"Laravel", ""}, "laravel_* laravel-* laravel:*"},
	{Owner{"Django", RoleSession}, "*:{int}:django.contrib.sessions.*"},
	{Owner{"Django", RoleCache}, ":{int}:* *:{int}:views.decorators.cache.*"},
	{Owner{"Rails", RoleCache}, "views/*/* *:views/*/*{hex}* *:views/*:{hex}*"},
	{Owner{"Rails", RoleSession}, "*_session_id:{int}::{hex}"},
	{Owner{"Rack::Attack", RoleCache}, "rack::attack:*"},
	{Owner{"express-session", RoleSession}, "sess:*"},
	{Owner{"PHP", RoleLock}, "PHPREDIS_SESSION:*_LOCK"},
	{Owner{"PHP", RoleSession}, "PHPREDIS_SESSION:*"},
}

// shapeRule is one shape, cut at its stars.
type shapeRule struct {
	owner  Owner
	pieces [][]byte
	// needs rules out most shapes without a search.
	needs byteSet
}

// byteSet has a bit for each byte, modulo 128.
type byteSet [2]uint64

func bytesOf(text []byte) byteSet {
	var low, high uint64
	for _, c := range text {
		isHigh := uint64(c >> 6 & 1)
		low, high = low|(isHigh^1)<<(c&63), high|isHigh<<(c&63)
	}
	return byteSet{low, high}
}

// shapeRules lists, for each first byte of a shape, the rules that can match it.
var shapeRules = sync.OnceValue(func() *[256][]*shapeRule {
	var marks []string
	for class := Int; class <= Binary; class++ {
		marks = append(marks, "{"+class.String()+"}", string([]byte{mark, byte(class.kind())}))
	}
	toShape := strings.NewReplacer(marks...)
	var index [256][]*shapeRule
	for _, entry := range frameworkShapes {
		for shape := range strings.SplitSeq(entry.shapes, " ") {
			pieces := bytes.Split([]byte(toShape.Replace(shape)), []byte("*"))
			rule := &shapeRule{entry.Owner, pieces, bytesOf(slices.Concat(pieces...))}
			for first := range index {
				if shape[0] == '*' || rule.pieces[0][0] == byte(first) {
					index[first] = append(index[first], rule)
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
func (n *Name) Owner() Owner {
	if !n.hasOwner {
		n.owner, n.hasOwner = shapeOwner(n.shape), true
	}
	if n.owner.Framework == "" && n.isSidekiqProcess() {
		return Owner{Framework: "Sidekiq"}
	}
	return n.owner
}

func shapeOwner(shape []byte) Owner {
	shape = bytes.TrimPrefix(shape, []byte{mark, javaMark})
	if len(shape) == 0 {
		return Owner{}
	}
	has := bytesOf(shape)
	for _, rule := range shapeRules()[shape[0]] {
		if rule.needs[0]&^has[0]|rule.needs[1]&^has[1] == 0 && rule.matches(shape) {
			return rule.owner
		}
	}
	if isSpringCache(shape) {
		return Owner{"Spring Cache", RoleCache}
	}
	return Owner{Role: guessRole(shape)}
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
