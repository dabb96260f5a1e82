package run

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"redisops/bigkey"
	"redisops/cmd/internal/render"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/pattern"
	"redisops/internal/rule"
)

// mostDatabasesOffered bounds the commands of a row, since each that changes keys takes one database.
const mostDatabasesOffered = 3

// rowCommands implements [render.RowCommands]. Its job holds only what commands are written from.
type rowCommands struct {
	*job
	patterns func() map[string]*bigkey.PatternRow
}

// offerRowCommands lets the report's page offer commands. Sources are those of the report's target.
func (j *job) offerRowCommands(sources []string) {
	if j.report.Limits() == nil { // it has no table of keys or patterns of its own
		return
	}
	slim := &job{Request: Request{Sources: sources, Servers: j.Servers, Typed: j.Typed}, report: j.report, serverOf: j.serverOf}
	j.report.Commands = rowCommands{slim, sync.OnceValue(slim.rowsByPattern)}
}

// OfPattern implements [render.RowCommands].
func (c rowCommands) OfPattern(text string) []render.Offer {
	row := c.patterns()[text]
	if row == nil {
		return nil
	}
	if row.Other {
		return remark("These keys share no pattern, so `--pattern` cannot select them. Use `--match`, or `--declare` a pattern.")
	}
	r, databases := c.report, c.databasesOf(row)
	offers := []render.Offer{offer("List every key, with its size and TTL", r.PatternCommand("keys", row.Pattern))}
	if row.Keys > 1 {
		offers = append(offers, offer("List the largest keys", r.PatternCommand("bigkeys", row.Pattern)))
	}
	if row.Example != "" && len(databases) == 1 && len(c.Sources) == 1 {
		offers = append(offers, offer("Look inside the largest key", c.inspectLine(r.Target.String(), databases[0], row.Example)))
	}

	example, _ := keyspace.ParseName(row.Example) // a bad spelling gives no name, and so no owner
	owner := pattern.OwnerOf(example, keyspace.TypeUnknown)
	if row.Framework != "" && (owner.Managed() || owner.Framework != row.Framework) {
		return append(offers, leaveToFramework(row.Framework, owner)...)
	}
	for _, db := range databases[:min(len(databases), mostDatabasesOffered)] {
		for _, remedy := range c.patternRemedies(row, db) {
			if len(databases) > 1 {
				remedy.When = fmt.Sprintf("Database %d: %s", db, remedy.When)
			}
			offers = append(offers, c.preview(remedy))
		}
	}
	if len(databases) > mostDatabasesOffered {
		offers = append(offers, remark("More databases hold such keys: change `--db` to reach them.")...)
	}
	return append(offers, c.howToRun()...)
}

func (c rowCommands) patternRemedies(row *bigkey.PatternRow, db int) (remedies []rule.Remedy) {
	hasStreams := row.Types[keyspace.TypeStream.String()] > 0
	if hasStreams {
		remedies = trims(nil, keyspace.TypeStream, db, rule.Fitting(c.report.Limits().Elements, 1))
	}
	remedies = append(remedies, rule.Remedy{When: "Preview deleting all these keys", Verb: "delete", DB: db})
	for i := range remedies {
		remedy := &remedies[i]
		remedy.Key, remedy.Pattern = "", row.Pattern
		remedy.Flags = append(keyspace.Selection{Expires: c.report.Selection.Expires}.Flags(), remedy.Flags...)
		if remedy.Verb == "trim" && len(row.Types) > 1 && len(c.report.Selection.Types) == 0 {
			remedy.Flags = slices.Insert(remedy.Flags, 0, "--type stream")
		}
	}
	// A TTL would take a stream or a queue whole, with what nobody has read yet.
	if row.NoTTLKeys != nil && *row.NoTTLKeys > 0 && !hasStreams && row.Role != string(pattern.RoleQueue) {
		remedies = slices.Insert(remedies, 0, rule.Expire("Preview giving a TTL to the keys that have none", row.Pattern, db, 1))
	}
	return remedies
}

// OfKey implements [render.RowCommands].
func (c rowCommands) OfKey(key *keyspace.Row) []render.Offer {
	name, owner := keyspace.Spell(key.Name), pattern.OwnerOf(key.Name, key.Type)
	offers := []render.Offer{offer("Look inside this key", c.inspectLine(c.sourceOf(key), key.DB, name))}
	if owner.Managed() {
		return append(offers, leaveToFramework(owner.Framework, owner)...)
	}
	var remedies []rule.Remedy
	isQueue := owner.Role == pattern.RoleQueue
	if key.Known.Has(keyspace.FieldExpiry) && !key.Expires && !isQueue && key.Type != keyspace.TypeStream {
		remedies = append(remedies, rule.Expire("Preview giving this key a TTL", "", key.DB, 1))
	}
	if key.Big && key.Length > 1 && (key.Type == keyspace.TypeStream || !isQueue) {
		limits := c.report.Limits()
		timesOver := max(1, float64(key.Length)/float64(max(1, limits.Elements)), float64(key.Bytes)/float64(max(1, limits.CollectionBytes)))
		remedies = append(remedies, trims(key.Name, key.Type, key.DB, rule.Fitting(key.Length, timesOver))...)
	}
	for _, remedy := range append(remedies, rule.Remedy{When: "Preview deleting this key", Verb: "delete", DB: key.DB}) {
		remedy.Key = name
		offers = append(offers, c.preview(remedy))
	}
	return append(offers, c.howToRun()...)
}

// databasesOf lists those that may hold a row's keys.
func (c rowCommands) databasesOf(row *bigkey.PatternRow) (databases []int) {
	if row.Databases != nil {
		return row.Databases
	}
	for _, held := range c.report.Memory.Databases {
		databases = append(databases, held.DB)
	}
	return databases
}

func trims(name []byte, t keyspace.Type, db int, keep int64) []rule.Remedy {
	remedies := rule.Trims(name, t, db, keep)
	for i := range remedies {
		remedies[i].When = "Preview a trim. " + strings.TrimSuffix(remedies[i].When, ":")
	}
	return remedies
}

// preview writes a remedy as a run that changes nothing.
func (c rowCommands) preview(remedy rule.Remedy) render.Offer {
	if load := c.Servers.MaxLoad; load != conn.DefaultMaxLoad {
		remedy.Flags = append(remedy.Flags, "--max-load "+strconv.Itoa(load))
	}
	remedy.Flags = append(remedy.Flags, "--dry-run")
	return offer(remedy.When, c.remedyCommands(&remedy)...)
}

// howToRun closes the commands of a row.
func (c rowCommands) howToRun() []render.Offer {
	text := "A preview changes nothing, and a value of `--ttl` or `--keep` is only an example. " +
		"To make the change, put `--backup FILE` in place of `--dry-run`."
	if !slices.ContainsFunc(c.Sources, IsServer) {
		text += " Replace SERVER with the server's address."
	}
	if slices.Contains(c.Sources, "-") {
		text += " A command with the source `-` needs the same dump from a pipe."
	}
	return remark(text)
}

func leaveToFramework(framework string, owner pattern.Owner) []render.Offer {
	if owner.Framework != framework {
		return remark("These keys belong to " + framework + ": change them only through it.")
	}
	return remark(owner.Advice())
}

func offer(purpose string, lines ...string) render.Offer {
	return render.Offer{Purpose: purpose, Lines: lines}
}

func remark(text string) []render.Offer { return []render.Offer{{Purpose: text}} }
