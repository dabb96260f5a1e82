package rule

import (
	"strconv"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/serverinfo"
	"redisops/internal/wording"
)

// Remedy is a run of redisops that carries out a fix. An analysis does not know how
// the server is reached, so whoever does writes the command.
type Remedy struct {
	// When is the text of the step: what must hold for the remedy to be right.
	When string
	Verb string
	DB   int
	// Key is a spelled name. If it is empty, Pattern selects the keys.
	Key, Pattern string
	// Flags are the verb's own, as typed.
	Flags []string
}

// Expire gives a TTL of so many days to the keys of a pattern that have none.
func Expire(when, pattern string, db int, days int64) Remedy {
	ttl := strconv.FormatInt(days, 10) + "d"
	if days == 1 {
		ttl = "24h"
	}
	return Remedy{When: when, Verb: "expire", DB: db, Pattern: pattern, Flags: []string{"--ttl " + ttl}}
}

// Fitting is a round number of elements with which a key is safely within a limit
// that it is now so many times over.
func Fitting(length int64, timesOver float64) int64 {
	fitting, unit := max(1, int64(0.8*float64(length)/timesOver+0.5)), int64(1)
	for fitting >= 10*unit {
		unit *= 10
	}
	return fitting / unit * unit
}

// Trims returns the ways to shorten a key to keep elements; none for a type without an
// order. Nothing tells which end of a list is the old one, so there is a way for each.
func Trims(name []byte, t keyspace.Type, db int, keep int64) []Remedy {
	trim := func(when string, flags ...string) Remedy {
		flags = append([]string{"--keep " + strconv.FormatInt(keep, 10)}, flags...)
		return Remedy{When: when, Verb: "trim", DB: db, Key: keyspace.Spell(name), Flags: flags}
	}
	kept := keyspace.Elements(keep, t)
	switch t {
	case keyspace.TypeStream:
		return []Remedy{trim("If old entries may be deleted, keep the newest " + kept + " and all that a group still needs:")}
	case keyspace.TypeZSet:
		return []Remedy{trim("If only the highest or latest scores matter, keep "+kept+":", "--end left")}
	case keyspace.TypeList:
		return []Remedy{
			trim("Only if it is a log, not a queue, and is written with RPUSH, keep the newest "+kept+":", "--end left"),
			trim("Or, if it is a log that is written with LPUSH:", "--end right"),
		}
	}
	return nil
}

// Holder is a client or a consumer group because of which memory stays in use.
type Holder struct {
	// One of the two is set.
	Client *serverinfo.Client    `json:"client,omitempty"`
	Group  *keyspace.StreamGroup `json:"group,omitempty"`
}

// String names the holder, and says how much it holds.
func (h Holder) String() string {
	if h.Group != nil {
		return describeGroup(h.Group)
	}
	words := []string{"the", string(h.Client.Kind)}
	if h.Client.Name != "" {
		words = append(words, wording.Printable(h.Client.Name))
	}
	words = append(words, "at", wording.Printable(h.Client.Address))
	return strings.Join(words, " ") + " (id " + strconv.FormatInt(h.Client.ID, 10) + "), with " + keyspace.FormatSize(h.Client.Bytes)
}

func describeGroup(g *keyspace.StreamGroup) string {
	text := "the group " + g.Name + ", which has read up to the ID " + g.LastDelivered
	if g.Unread != nil {
		text = "the group " + g.Name + ", which has not read " + keyspace.Elements(*g.Unread, keyspace.TypeStream)
	}
	if g.Pending > 0 {
		text += " and has not acknowledged " + keyspace.Elements(g.Pending, keyspace.TypeStream)
	}
	return text
}

// FreeTheGroup is the fix for a group that holds a stream back.
const FreeTheGroup = "First start that group's consumers. If nobody uses the group, remove it with XGROUP DESTROY."

// HeldBack returns a sentence on the slowest group of a stream, with a space before
// it, and the group as a holder. Both are empty for nil.
func HeldBack(g *keyspace.StreamGroup) (sentence string, holders []Holder) {
	switch holder := (Holder{Group: g}); {
	case g == nil:
		return "", nil
	case g.Unread == nil && g.Pending == 0: // it may have read everything
		return " The slowest reader is " + holder.String() + ".", []Holder{holder}
	default:
		return " Some entries are still needed by " + holder.String() + ".", []Holder{holder}
	}
}

// Redacted returns the holder without its name and address.
func (h Holder) Redacted(names *pattern.Redactor) Holder {
	if h.Group != nil {
		group := *h.Group
		name, _ := keyspace.ParseName(group.Name) // a bad spelling gives no name
		group.Name, group.LastDelivered = names.Name(name), "REDACTED"
		return Holder{Group: &group}
	}
	client := *h.Client
	if client.Address = "REDACTED"; client.Name != "" {
		client.Name = names.Name([]byte(client.Name))
	}
	return Holder{Client: &client}
}
