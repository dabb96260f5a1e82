package facts

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

// mostSlowEntries is eight times the slow log's default length. An entry may
// hold 4 KB of arguments.
const mostSlowEntries = 1024

// slowCommands drops each entry's arguments, and the commands that an audit sends.
func slowCommands(entries []any) []serverinfo.SlowCommand {
	var commands []serverinfo.SlowCommand
	for _, entry := range entries {
		fields, _ := entry.([]any) // id, time, microseconds, arguments, ...
		if len(fields) < 4 {
			continue
		}
		at, _ := fields[1].(int64)
		took, _ := fields[2].(int64)
		name, subcommand := wordAt(fields[3], 0), wordAt(fields[3], 1)
		own := slices.Contains([]string{"hello", "info", "slowlog", "command"}, name) || name == "config" && subcommand == "get"
		if !own {
			commands = append(commands, serverinfo.SlowCommand{Name: name, At: time.Unix(at, 0), Took: time.Duration(took) * time.Microsecond})
		}
	}
	return commands
}

// wordAt returns an element of an array reply in lower case; empty if there is none.
func wordAt(reply any, i int) string {
	if words, _ := reply.([]any); i < len(words) {
		word, _ := words[i].(string)
		return strings.ToLower(word)
	}
	return ""
}

// askCommandsAndClients learns which dangerous commands exist, without running
// them. The same call gives the original names of slow commands: the slow log
// has them as they were typed, and what a command was renamed to is a secret.
func askCommandsAndClients(ctx context.Context, connection *conn.Conn, facts *serverinfo.Node) error {
	dangerous := []string{"keys", "flushall", "flushdb"}
	names := slices.Clone(dangerous)
	for _, slow := range facts.SlowLog {
		if !slices.Contains(names, slow.Name) {
			names = append(names, slow.Name)
		}
	}
	args := []any{"COMMAND", "INFO"}
	for _, name := range names {
		args = append(args, name)
	}
	commands := redis.NewSliceCmd(ctx, args...)
	clients := redis.NewStringCmd(ctx, "CLIENT", "LIST", "TYPE", "pubsub")
	cmds := []redis.Cmder{commands}
	if mayHaveSubscribers(facts.Info) {
		cmds = append(cmds, clients)
	}
	if err := connection.Exec(ctx, cmds...); err != nil {
		return err
	}

	original := map[string]string{}
	if answered(facts, serverinfo.InputCommands, commands) {
		for i, description := range commands.Val()[:min(len(names), len(commands.Val()))] {
			original[names[i]] = wordAt(description, 0)
		}
		facts.Exists = map[string]bool{}
		for _, name := range dangerous {
			facts.Exists[name] = original[name] != ""
		}
	}
	for i := range facts.SlowLog {
		slow := &facts.SlowLog[i]
		if facts.Info["cmdstat_"+slow.Name] == "" {
			slow.Name = original[slow.Name]
		}
	}
	if answered(facts, serverinfo.InputClients, clients) {
		for field := range strings.FieldsSeq(clients.Val()) {
			if size, ok := strings.CutPrefix(field, "omem="); ok {
				unread, _ := strconv.ParseInt(size, 10, 64)
				facts.Subscribers = append(facts.Subscribers, serverinfo.Subscriber{Unread: unread})
			}
		}
	}
	return nil
}

// mayHaveSubscribers spares most servers CLIENT LIST, which visits every client.
func mayHaveSubscribers(info serverinfo.Info) bool {
	shardChannels, _ := info.Int("pubsubshard_channels")
	return info["pubsub_channels"] != "0" || info["pubsub_patterns"] != "0" || shardChannels > 0
}
