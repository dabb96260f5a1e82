package facts

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/conn"
	"redisops/internal/serverinfo"
)

const (
	// A reply that may be long takes between these, by the server's room.
	leastReplyBytes, mostReplyBytes = 32 << 10, 8 << 20
	// MostLogEntries is eight times the slow log's default length.
	MostLogEntries = 1024
	// The server keeps 32 arguments of 128 bytes at most in an entry of the slow log.
	mostSlowEntryBytes = 6 << 10
)

// ReplyBudget is how many bytes a reply that may be long can take on a server.
func ReplyBudget(room conn.Room) int64 {
	if !room.Known {
		return mostReplyBytes
	}
	return room.Budget(leastReplyBytes, mostReplyBytes)
}

// NewestEntries reads up to most entries of a slow log, or as many as fit the budget.
// The log has no pages, so each reply's size tells how many more the next may ask for.
func NewestEntries(budget, most int64, ask func(count int64) (entries []any, answered bool)) (entries []any) {
	most = min(most, MostLogEntries)
	for count, bytes := int64(0), int64(0); count < most && budget-bytes >= mostSlowEntryBytes; bytes = replyBytes(entries) {
		count = min(count+(budget-bytes)/mostSlowEntryBytes, most)
		more, answered := ask(count)
		if !answered {
			break
		}
		if entries = more; int64(len(entries)) < count {
			break
		}
	}
	return entries
}

func askSlowLog(ctx context.Context, connection *conn.Conn, facts *serverinfo.Node, budget int64) (err error) {
	if spared(connection, facts, serverinfo.InputSlowLog) {
		return nil
	}
	facts.SlowLog = slowCommands(NewestEntries(budget, MostLogEntries, func(count int64) ([]any, bool) {
		log := redis.NewSliceCmd(ctx, "SLOWLOG", "GET", count)
		err = connection.Exec(ctx, log)
		return log.Val(), err == nil && answered(facts, serverinfo.InputSlowLog, log)
	}))
	return err
}

// replyBytes is about what a reply took on the wire.
func replyBytes(reply any) int64 {
	text, _ := reply.(string)
	bytes := int64(len(text) + 8)
	items, _ := reply.([]any)
	for _, item := range items {
		bytes += replyBytes(item)
	}
	return bytes
}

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

// askCommands learns which dangerous commands exist, without running
// them. The same call gives the original names of slow commands: the slow log
// has them as they were typed, and what a command was renamed to is a secret.
func askCommands(ctx context.Context, connection *conn.Conn, facts *serverinfo.Node) error {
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
	asks := !spared(connection, facts, serverinfo.InputCommands)
	if asks {
		if err := connection.Exec(ctx, commands); err != nil {
			return err
		}
	}

	original := map[string]string{}
	if asks && answered(facts, serverinfo.InputCommands, commands) {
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
	return nil
}

// askClients spares most servers CLIENT LIST, which visits every client. It lists all of them
// if they hold much memory, or are so few that this costs next to nothing.
func askClients(ctx context.Context, connection *conn.Conn, facts *serverinfo.Node, budget int64) (err error) {
	ask := func(cmd redis.Cmder) bool {
		err = connection.Exec(ctx, cmd)
		return err == nil && answered(facts, serverinfo.InputClients, cmd)
	}
	info := facts.Info
	if used, _ := info.Int("used_memory"); info.ClientsHoldMuch() || info.ClientsAreFew() && used >= serverinfo.NotableBuffers {
		if !info.ClientsHoldMuch() && spared(connection, facts, serverinfo.InputClients) {
			return nil
		}
		connected, _ := info.Int("connected_clients")
		clients, whole := conn.ClientListing{Connected: connected, Budget: budget, Ask: ask}.Clients(ctx)
		facts.Clients, facts.Subscribers = clients, clients.Of(serverinfo.ClientSubscriber)
		if whole || clients == nil || err != nil {
			return err
		}
	}
	if list := redis.NewStringCmd(ctx, "CLIENT", "LIST", "TYPE", "pubsub"); wantsSubscribers(facts, budget) && ask(list) {
		facts.Subscribers = serverinfo.ParseClients(list.Val())
	}
	return err
}

// wantsSubscribers notes a list that is needed but too long for the server's room.
func wantsSubscribers(facts *serverinfo.Node, budget int64) bool {
	info := facts.Info
	if !info.MayHaveSubscribers() {
		return false
	}
	subscribers, counted := info.Int("pubsub_clients")
	if !counted {
		subscribers, _ = info.Int("connected_clients")
	}
	if subscribers*serverinfo.ClientLineBytes <= budget {
		return true
	}
	const noBacklog = 256 << 10
	if largest, known := info.Int("client_recent_max_output_buffer"); !known || largest > noBacklog {
		facts.Refused[serverinfo.InputClients] = "not sent, since its reply would not fit in the server's free memory"
	}
	return false
}
