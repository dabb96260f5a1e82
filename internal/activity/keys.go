package activity

import (
	"cmp"

	"redisops/internal/topn"
)

// LongestName is how much of a key's name is kept, in bytes.
const LongestName = 512

// AnyDB stands for a database that the server did not tell.
const AnyDB = -1

// KeyID names a key.
type KeyID struct {
	DB   int
	Name string
	// Cut says that Name is only the start of the name.
	Cut bool
}

// NewKeyID keeps at most [LongestName] bytes of the name, in a copy.
func NewKeyID(db int, name []byte) KeyID {
	return KeyID{DB: db, Name: string(name[:min(len(name), LongestName)]), Cut: len(name) > LongestName}
}

// Call is one command's use of one key, or a command without keys.
type Call struct {
	// Command is in lower case, and never what it was renamed to.
	Command string
	Key     KeyID
	HasKey  bool
	// Whole says that the command asks for all of the key's value.
	Whole bool
	// InScript says that a script of the client ran it.
	InScript bool
	// Addr is the client's.
	Addr string
}

// Route is a way to find hot keys.
type Route string

// The routes, the safest first.
const (
	ByHotkeys Route = "hotkeys"
	ByMonitor Route = "monitor"
	ByLFU     Route = "lfu"
)

// Keys is what was learned about the use of keys.
type Keys struct {
	// Route is empty if there was none.
	Route Route
	// Passed says why each safer route was not taken.
	Passed []Reason
	// Hot has the most used keys, the hottest first.
	Hot []HotKey
	// Sample is drawn evenly from the calls that MONITOR showed.
	Sample []Call
	// Covered is the part of the window, of the commands or of the keys that the route saw.
	Covered float64
}

// HotKey is a key's use, as far as the route tells it.
type HotKey struct {
	KeyID
	// Share is the key's part of its node's use of keys, by Measure. LFU gives neither.
	Share   float64
	Measure Measure
	// Seconds of the main thread and Bytes on the network come from HOTKEYS.
	Seconds float64
	Bytes   int64
	// Frequency is the LFU counter.
	Frequency uint8
}

// Measure is what a share is a share of.
type Measure string

// The measures.
const (
	OfCalls Measure = "calls"
	OfBytes Measure = "bytes"
	OfTime  Measure = "time"
)

// CompareHeat is positive if a is hotter than b.
func CompareHeat(a, b *HotKey) int {
	return cmp.Or(cmp.Compare(a.Share, b.Share), cmp.Compare(a.Frequency, b.Frequency), cmp.Compare(b.Name, a.Name), cmp.Compare(b.DB, a.DB))
}

// UsesKey reports whether the call counts as a use of its key. A script's does
// not, since the commands that it runs do.
func (c *Call) UsesKey() bool { return c.HasKey && !IsScript(c.Command) }

// Hottest ranks the keys of the calls that pass a test, if they occur at least so often.
func Hottest(calls []Call, top, least int, passes func(*Call) bool) []HotKey {
	counts, total := map[KeyID]int{}, 0
	for i := range calls {
		if passes(&calls[i]) {
			counts[calls[i].Key]++
			total++
		}
	}
	hottest := topn.New(top, CompareHeat)
	for id, count := range counts {
		if count >= least {
			hottest.Add(HotKey{KeyID: id, Share: float64(count) / float64(total), Measure: OfCalls})
		}
	}
	return hottest.Sorted()
}
