package values

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // the checksum that a server's Lua offers
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/vmihailenco/msgpack/v5"

	"redisops/internal/keyspace"
)

const (
	// A script's step is all that it reads blindly, and so bounds its stall.
	stepElements = 16
	// Each step in a list walks there from one end, so a long list takes longer steps.
	listStepsPerKey, mostListStep = 20_000, 128
	// mostParts bounds how often the server reads one element to hand it over in parts.
	mostParts = 256
	// partAttempts allows for a hash table that is resized between two parts.
	partAttempts = 3
)

// position says where a page begins.
type position struct {
	command string
	// at is a cursor, an index, an offset in a string, or a stream ID.
	at string
	// bound is a scan's glob, or the ID at which a stream's range ends.
	bound string
}

var memberScanCommands = [keyspace.TypeCount]string{keyspace.TypeHash: "HSCAN", keyspace.TypeSet: "SSCAN", keyspace.TypeZSet: "ZSCAN"}

// ScanCommand names the command that lists the members of a key of type t. It is
// empty for a type that has none.
func ScanCommand(t keyspace.Type) string { return memberScanCommands[t] }

var rangeCommands = [keyspace.TypeCount]string{keyspace.TypeString: "GETRANGE", keyspace.TypeList: "LRANGE", keyspace.TypeZSet: "ZRANGE"}

func (k *keyRead) atCursor(cursor string) position {
	return position{memberScanCommands[k.key.Type], cursor, k.glob}
}

func (k *keyRead) atIndex(index int64) position {
	return position{command: rangeCommands[k.key.Type], at: strconv.FormatInt(index, 10)}
}

func (k *keyRead) start() position {
	switch k.key.Type {
	case keyspace.TypeHash, keyspace.TypeSet:
		return k.atCursor("0")
	case keyspace.TypeStream:
		return position{"XRANGE", "-", "+"}
	}
	return k.atIndex(0)
}

// pageCommand asks for up to k.count elements, and by script for no more than the budget.
func (k *keyRead) pageCommand(ctx context.Context, p position, b budget) *redis.Cmd {
	if k.usesScripts() && p.command != "GETRANGE" {
		return k.pageScriptCommand(ctx, p, b, 0)
	}
	k.count = min(k.count, b.plainElements())
	index, _ := strconv.ParseInt(p.at, 10, 64) // used only where it is one
	switch p.command {
	case "GETRANGE":
		return redis.NewCmd(ctx, p.command, k.name, index, index+b.page-1)
	case "LRANGE":
		return redis.NewCmd(ctx, p.command, k.name, index, index+k.count-1)
	case "ZRANGE":
		return redis.NewCmd(ctx, p.command, k.name, index, index+k.count-1, "WITHSCORES")
	case "XRANGE", "XREVRANGE":
		return redis.NewCmd(ctx, p.command, k.name, p.at, p.bound, "COUNT", k.count)
	case "DUMP":
		return redis.NewCmd(ctx, p.command, k.name)
	}
	return redis.NewCmd(ctx, p.command, k.name, p.at, "COUNT", k.count, "MATCH", p.bound)
}

func (k *keyRead) pageScriptCommand(ctx context.Context, p position, b budget, offset int) *redis.Cmd {
	step := int64(stepElements)
	if p.command == "LRANGE" {
		step = min(max(k.length/listStepsPerKey, step), mostListStep)
	}
	return k.scriptCommand(ctx, pageScript, b.page, b.limited, p.command, p.at, p.bound, k.count, step, b.most, b.single, offset)
}

// fetch reads a page, and completes it.
func (k *keyRead) fetch(ctx context.Context, p position) (*valuePage, error) {
	items, err := k.fetchItems(ctx, p)
	if err != nil {
		return nil, err
	}
	page, err := k.parsePage(ctx, items)
	if err != nil || page.expiries == nil {
		return page, err
	}
	if err := k.send(ctx, page.expiries); err != nil {
		return nil, err
	}
	return page, k.applyExpiries(ctx, page)
}

// pageItems is a page as the server's commands give it, whichever way it came.
type pageItems struct {
	items []any
	// last says that the key ends here. Otherwise a scan goes on from cursor.
	last   bool
	cursor string
	// part is set instead of items while only the first part of the page has come.
	part *part
}

type part struct {
	total          int64
	checksum, data string
}

func (k *keyRead) fetchItems(ctx context.Context, p position) (*pageItems, error) {
	for attempt := 1; ; attempt++ {
		cmd, err := k.askWithin(ctx, func(b budget) *redis.Cmd { return k.pageCommand(ctx, p, b) })
		if err != nil {
			return nil, err
		}
		page, err := k.itemsOf(cmd)
		if err != nil || page.part == nil {
			return page, err
		}
		if whole, err := k.fetchOtherParts(ctx, p, page); whole || err != nil {
			return page, err
		}
		if attempt == partAttempts {
			return nil, fmt.Errorf("%w: a large element changed between two reads", ErrKeyChanged)
		}
	}
}

// itemsOf reads the successful reply to the key's last pageCommand.
func (k *keyRead) itemsOf(cmd *redis.Cmd) (*pageItems, error) {
	reply, isList := cmd.Val().([]any)
	switch name := cmd.Args()[0]; {
	case name == "GETRANGE", name == "DUMP":
		return &pageItems{items: []any{cmd.Val()}}, nil
	case !isList:
	case isScript(cmd):
		if page := itemsOfScript(reply); page != nil {
			return page, nil
		}
	case name != ScanCommand(k.key.Type):
		return &pageItems{items: reply, last: int64(len(reply)) < k.count}, nil
	case len(reply) == 2:
		cursor, _ := reply[0].(string)
		if items, ok := reply[1].([]any); ok {
			return &pageItems{items: items, cursor: cursor, last: cursor == "0"}, nil
		}
	}
	return nil, malformedReply(cmd.Name())
}

// itemsOfScript returns nil for a reply that [pageScript] does not give.
func itemsOfScript(reply []any) *pageItems {
	if len(reply) < 2 {
		return nil
	}
	cursor, _ := reply[0].(string)
	page := &pageItems{cursor: cursor, last: cursor == ""}
	if total, isPart := reply[1].(int64); isPart && len(reply) == 4 {
		page.part = &part{total: total}
		page.part.checksum, _ = reply[2].(string)
		page.part.data, _ = reply[3].(string)
		return page
	}
	for _, step := range reply[1:] {
		if page.unpack(replyBytes(step)) != nil {
			return nil
		}
	}
	return page
}

// fetchOtherParts turns the first part of a page into its items. It reports false
// if the parts do not belong together.
func (k *keyRead) fetchOtherParts(ctx context.Context, p position, page *pageItems) (whole bool, err error) {
	first := page.part
	packed := []byte(first.data)
	for int64(len(packed)) < first.total {
		if most := k.budget().most; first.total > most*mostParts {
			return false, unsavablef("it has an element of %s, and the server has room for replies of only %s: "+
				"raise maxmemory, or read the key from a dump", keyspace.FormatSize(first.total), keyspace.FormatSize(most))
		}
		cmd, err := k.askWithin(ctx, func(b budget) *redis.Cmd {
			if !k.usesScripts() {
				return k.lengthCommand(ctx) // it may tell why the script failed
			}
			return k.pageScriptCommand(ctx, p, b, len(packed))
		})
		if err != nil || !isScript(cmd) {
			return false, err
		}
		next, err := k.itemsOf(cmd)
		if err != nil || next.part == nil || next.part.total != first.total || next.part.data == "" {
			return false, err
		}
		packed = append(packed, next.part.data...)
	}
	if sum := sha1.Sum(packed); hex.EncodeToString(sum[:]) != first.checksum { //nolint:gosec // see the import
		return false, nil
	}
	page.part = nil
	return true, page.unpack(packed)
}

// unpack adds the items of one step of [pageScript].
func (p *pageItems) unpack(packed []byte) error {
	decoder := msgpack.GetDecoder()
	defer msgpack.PutDecoder(decoder)
	decoder.Reset(bytes.NewReader(packed))
	items, err := decoder.DecodeSlice()
	p.items = append(p.items, items...)
	return err
}
