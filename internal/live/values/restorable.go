package values

import (
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/keyspace"
	"redisops/internal/serverinfo"
)

// mostDumpBytes bounds the memory of a key that only DUMP can read. DUMP and
// RESTORE each hold the server for about 10 ms a MiB.
const mostDumpBytes = 16 << 20

// readPayload reads an array or a module key.
func (k *keyRead) readPayload(ctx context.Context) error {
	if !k.strict {
		return nil
	}
	if err := k.checkDumpIsShort(ctx); err != nil {
		return err
	}
	page, err := k.fetchItems(ctx, position{command: "DUMP", at: "0"})
	switch {
	case errors.Is(err, redis.Nil), err == nil && len(page.items) == 0:
		return ErrKeyGone
	case err != nil:
		return err
	}
	payload := replyBytes(page.items[0])
	if err := k.checkServerTakes(ctx, "its DUMP", int64(len(payload)), bulkLimit, queryLimit); err != nil {
		return err
	}
	return k.sink.Bytes(payload)
}

func (k *keyRead) checkDumpIsShort(ctx context.Context) error {
	cmd, err := k.ask(ctx, "MEMORY", "USAGE", k.name)
	switch {
	case errors.Is(err, redis.Nil):
		return ErrKeyGone
	case conn.Refused(err):
		return unsavablef("only DUMP can read this type, and without MEMORY USAGE it is not known how long that would block the server: " +
			"grant +memory|usage")
	case err != nil:
		return err
	}
	size, _ := cmd.Int64()
	switch room := k.budget().single; {
	case size > mostDumpBytes:
		return unsavablef("only DUMP can read this type, and at %s (limit %s) that would block the server too long: "+
			"keep a dump of the server, and delete the key without --backup", keyspace.FormatSize(size), keyspace.FormatSize(mostDumpBytes))
	case size > room && !k.usesScripts():
		return unsavablef("only DUMP can read this type. It takes %s, and the server has room for replies of only %s: "+
			"raise maxmemory, or allow EVAL, which reads it in parts", keyspace.FormatSize(size), keyspace.FormatSize(room))
	}
	return nil
}

// inputLimit is a setting that bounds what a server accepts, and its default.
type inputLimit struct {
	setting string
	bytes   int64
}

var (
	// bulkLimit bounds an argument, and a string that commands build.
	bulkLimit = inputLimit{"proto-max-bulk-len", 512 << 20}
	// queryLimit bounds a command.
	queryLimit = inputLimit{"client-query-buffer-limit", 1 << 30}
)

// leastInputLimit is the lowest that a server lets either be set to.
const leastInputLimit = 1 << 20

// checkServerTakes fails if the server would refuse so many bytes from a restore.
func (k *keyRead) checkServerTakes(ctx context.Context, what string, size int64, limits ...inputLimit) error {
	if size <= leastInputLimit || !k.strict {
		return nil
	}
	for _, limit := range limits {
		cmd, err := k.ask(ctx, "CONFIG", "GET", limit.setting)
		if err != nil && !conn.IsReply(err) {
			return err
		}
		if set, err := strconv.ParseInt(conn.FieldsOf(cmd.Val()).Text(limit.setting), 10, 64); err == nil {
			limit.bytes = set
		}
		if size > limit.bytes {
			return unsavablef("%s has %s, so the server would not take it back (%s is %s): raise that setting",
				what, keyspace.FormatSize(size), limit.setting, keyspace.FormatSize(limit.bytes))
		}
	}
	return nil
}

// doWithoutFieldTTLs is called when HPEXPIRETIME is refused. An old server does
// that, and so does a new one where the command is renamed or not granted.
func (k *keyRead) doWithoutFieldTTLs(ctx context.Context) error {
	encoding := redis.NewCmd(ctx, "OBJECT", "ENCODING", k.name)
	databases, hello := redis.NewCmd(ctx, "INFO", "keyspace"), redis.NewCmd(ctx, "HELLO", 2)
	if err := k.send(ctx, encoding, databases, hello); err != nil {
		return err
	}
	k.noFieldTTLs = true
	server := conn.FieldsOf(hello.Val())
	counts, _ := databases.Text()
	switch {
	case lacksFieldTTLs(server, counts):
		// The nodes of a cluster may run different versions.
		k.serverLacksFieldTTLs = conn.Mode(server.Text("mode")) != conn.ModeCluster
	case fieldTTLCounter.MatchString(counts) && !fieldTTLsInUse.MatchString(counts):
	case encoding.Val() == "listpack": // a hash leaves this encoding with its first field TTL
	case k.strict:
		return unsavablef("its fields may have TTLs, and the server refuses HPEXPIRETIME, which reads them: " +
			"grant +hpexpiretime, or remove its rename-command")
	default:
		k.leftOut = append(k.leftOut, "field TTLs (grant +hpexpiretime)")
	}
	return nil
}

// INFO keyspace counts the hashes with field TTLs, on the servers that have those.
var (
	fieldTTLCounter = regexp.MustCompile(`(subexpiry|keys_with_volatile_items)=`)
	fieldTTLsInUse  = regexp.MustCompile(fieldTTLCounter.String() + `[1-9]`)
)

// lacksFieldTTLs judges by the replies to HELLO and INFO keyspace, of which either may be empty.
func lacksFieldTTLs(hello conn.Fields, counts string) bool {
	product, _ := serverinfo.ParseProduct(hello.Text("server") + hello.Text("version")) // unknown is a valid outcome
	switch {
	case fieldTTLCounter.MatchString(counts):
		return false
	case product.Valkey:
		return product.Version[0] < 9
	case product.Known():
		return !product.AtLeast(7, 4)
	}
	return strings.Contains(counts, "keys=")
}
