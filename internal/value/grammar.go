package value

import (
	"math"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
)

// A form is one shape of command that the writer emits. A file that holds any
// other is refused, so restoring a file can do nothing but build its keys.
type form struct {
	// words are literal or, in lower case, a kind of argument. The last
	// `repeats` of them may come any number of times, but at least once.
	words   string
	repeats int
}

var wholeForms = [keyspace.TypeCount][]form{
	keyspace.TypeString: {{"SET key bytes", 0}, {"APPEND key bytes", 0}},
	keyspace.TypeList:   {{"RPUSH key bytes", 1}},
	keyspace.TypeSet:    {{"SADD key bytes", 1}},
	keyspace.TypeZSet:   {{"ZADD key score bytes", 2}},
	keyspace.TypeHash:   {{"HSET key bytes bytes", 2}, {"HPEXPIREAT key int FIELDS 1 bytes", 0}},
	keyspace.TypeArray:  {{"RESTORE key 0 bytes", 0}},
	keyspace.TypeModule: {{"RESTORE key 0 bytes", 0}},
	keyspace.TypeStream: {
		{"XADD key id bytes bytes", 2},
		{"XCLAIM key bytes bytes 0 id TIME int RETRYCOUNT int FORCE JUSTID", 0},
		{"XNACK key bytes FAIL IDS 1 id RETRYCOUNT int FORCE", 0},
		{"XGROUP CREATE key bytes id MKSTREAM", 0},
		{"XGROUP CREATECONSUMER key bytes bytes", 0},
		{"XGROUP SETID key bytes id ENTRIESREAD int", 0},
		{"XTRIM key MAXLEN 0", 0},
		{"XSETID key id", 0},
		{"XSETID key id ENTRIESADDED int MAXDELETEDID id", 0},
		{"XCFGSET key IDMP-DURATION int IDMP-MAXSIZE int", 0},
	},
}

var mergeForms = [keyspace.TypeCount][]form{
	keyspace.TypeSet:  {{"SADD key bytes", 1}},
	keyspace.TypeZSet: {{"ZADD key NX score bytes", 2}},
	keyspace.TypeHash: {{"HSETNX key bytes bytes", 0}, {"HPEXPIREAT key int FIELDS 1 bytes", 0}},
}

var ttlForms = []form{{"PERSIST key", 0}, {"PEXPIREAT key int", 0}}

func (k *SavedKey) forms() []form {
	switch {
	case k.Part == Whole:
		return wholeForms[k.Type]
	case k.Part == Members:
		return mergeForms[k.Type]
	case k.Part == LeftEnd && k.Type == keyspace.TypeList:
		return []form{{"LPUSH key bytes", 1}}
	case k.Part == RightEnd && k.Type == keyspace.TypeList:
		return wholeForms[keyspace.TypeList]
	case k.Part == Entries && k.Type == keyspace.TypeStream:
		return wholeForms[keyspace.TypeStream][:1]
	case k.Part == TTL && k.Expires:
		return ttlForms
	}
	return nil
}

// match returns the place of the key among args, or 0 if they have another shape.
func (f form) match(args [][]byte) (keyAt int) {
	var kinds [12]string
	fixed := 0
	for kind := range strings.SplitSeq(f.words, " ") {
		if fixed == len(args) || !fits(kind, args[fixed]) {
			return 0
		}
		if kind == "key" {
			keyAt = fixed
		}
		kinds[fixed] = kind
		fixed++
	}
	rest := args[fixed:]
	if len(rest) > 0 && (f.repeats == 0 || len(rest)%f.repeats != 0) {
		return 0
	}
	for i, arg := range rest {
		if !fits(kinds[fixed-f.repeats+i%f.repeats], arg) {
			return 0
		}
	}
	return keyAt
}

func fits(kind string, arg []byte) bool {
	switch kind {
	case "bytes", "key":
		return true
	case "int":
		_, err := strconv.ParseInt(string(arg), 10, 64)
		return err == nil
	case "score":
		score, err := strconv.ParseFloat(string(arg), 64)
		return err == nil && !math.IsNaN(score)
	case "id":
		_, err := ParseID(arg)
		return err == nil
	}
	return kind == string(arg)
}
