package watch

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/live/facts"
)

// mostEntries bounds what is kept of one node's logs.
const mostEntries = 10_000

// otherCommand stands for a name that is not known to be an original one: what a command was renamed to is a secret.
const otherCommand = "(other)"

// openLogs reads the entries from before the window.
func (w *watcher) openLogs() {
	kinds := []activity.LogKind{activity.Slow}
	if product := w.conn.Server.Product; product.Valkey && slices.Compare(product.Version[:2], []int{8, 1}) >= 0 {
		kinds = append(kinds, activity.LargeRequest, activity.LargeReply)
	}
	for _, kind := range kinds {
		w.lastEntry[kind] = -1
		w.readLog(kind, facts.MostLogEntries, true)
	}
	if strings.HasPrefix(w.setting("slowlog-log-slower-than"), "-") || w.setting("slowlog-max-len") == "0" {
		w.node.Missing[activity.SlowLog] = activity.Reason{Text: "the slow log is off: set slowlog-log-slower-than 10000 and slowlog-max-len 128"}
	}
}

// pollLogs reads the entries that are new. IDs count up, so the newest tells how many there are.
func (w *watcher) pollLogs() {
	for kind, last := range w.lastEntry {
		newest, _ := w.askLog(kind, 1)
		if len(newest) == 0 || numberAt(newest[0], 0) <= last {
			continue
		}
		const arriving = 8 // while we ask
		w.readLog(kind, numberAt(newest[0], 0)-last+arriving, false)
	}
}

func (w *watcher) askLog(kind activity.LogKind, count int64) ([]any, bool) {
	part, cmd := activity.SlowLog, redis.NewSliceCmd(w.ctx, "SLOWLOG", "GET", count)
	if kind != activity.Slow {
		part, cmd = activity.LargeLog, redis.NewSliceCmd(w.ctx, "COMMANDLOG", "GET", count, string(kind))
	}
	answered := w.ask(part, cmd)
	return cmd.Val(), answered
}

// readLog takes in up to most entries. Each is ID, time, amount, arguments, address and client name.
func (w *watcher) readLog(kind activity.LogKind, most int64, earlier bool) {
	last := w.lastEntry[kind]
	entries := facts.NewestEntries(w.budget(), most, func(count int64) ([]any, bool) { return w.askLog(kind, count) })
	entries = slices.DeleteFunc(entries, func(entry any) bool { return numberAt(entry, 0) <= last })
	if len(entries) == 0 {
		return
	}
	w.lastEntry[kind] = numberAt(entries[0], 0)
	if !earlier && last >= 0 { // after a reset, an empty log does not tell its next ID
		w.node.LostEntries += w.lastEntry[kind] - last - int64(len(entries))
	}
	var names []string
	for _, entry := range entries {
		names = append(names, strings.ToLower(textAt(itemAt(entry, 3), 0)))
		if textAt(entry, 5) == ownName {
			w.ownAddrs[textAt(entry, 4)] = true
		}
	}
	w.learnCommands(names)
	for _, raw := range entries {
		entry := w.logEntry(raw)
		entry.Kind, entry.Earlier = kind, earlier
		// The commands of a script have no address, and their time is in the script's entry.
		inScript := entry.Addr == "" || entry.Addr == "?:0"
		// Our first connections greet the server before they have a name.
		greeting := entry.Command == "hello" || entry.Command == "info" && textAt(itemAt(raw, 3), 1) == "server"
		switch {
		case inScript || greeting || w.ownAddrs[entry.Addr] || entry.Command == "exec":
		case len(w.node.Log) < mostEntries:
			w.node.Log = append(w.node.Log, entry)
		default:
			w.node.LostEntries++
		}
	}
}

// A log marks where it cut an argument, or the list of them.
var (
	cutArgument = regexp.MustCompile(`\.\.\. \(\d+ more bytes\)$`)
	cutList     = regexp.MustCompile(`^\.\.\. \(\d+ more arguments\)$`)
)

func (w *watcher) logEntry(raw any) activity.LogEntry {
	entry := activity.LogEntry{
		Call: activity.Call{Command: otherCommand, Addr: textAt(raw, 4)},
		At:   time.Unix(numberAt(raw, 1), 0), Amount: numberAt(raw, 2), ClientName: textAt(raw, 5),
	}
	var args [][]byte
	words, _ := itemAt(raw, 3).([]any)
	for i := range words {
		if word := textAt(words, i); !cutList.MatchString(word) {
			args = append(args, []byte(word))
		}
	}
	if len(args) == 0 {
		return entry
	}
	command, name := findCommand(w.node.Commands, args)
	if command == nil {
		if w.node.Before["cmdstat_"+string(name)]+w.info["cmdstat_"+string(name)] != "" {
			entry.Command = string(name)
		}
		return entry
	}
	entry.Command, entry.Whole = command.Name, command.ReadsWhole(args)
	keys := slices.Collect(command.Keys(args))
	if command.Name == "keys" { // its glob tells which code sent it
		keys = args[1:]
	}
	if len(keys) > 0 {
		start := cutArgument.ReplaceAll(keys[0], nil)
		entry.Key, entry.HasKey = activity.NewKeyID(activity.AnyDB, start), true
		entry.Key.Cut = entry.Key.Cut || !bytes.Equal(start, keys[0])
	}
	// The text of a script may hold values.
	if len(args) > 1 && (strings.HasPrefix(command.Name, "evalsha") || strings.HasPrefix(command.Name, "fcall")) {
		entry.Script = string(args[1])
	}
	return entry
}

// readEvents reads the latency monitor: name, time and milliseconds of the latest stall of each kind.
func (w *watcher) readEvents() {
	if w.setting("latency-monitor-threshold") == "0" {
		w.node.Missing[activity.Latency] = activity.Reason{Text: "latency-monitor-threshold is 0: set it to 100 to record stalls of 100 ms or more"}
	}
	cmd := redis.NewSliceCmd(w.ctx, "LATENCY", "LATEST")
	if !w.ask(activity.Latency, cmd) {
		return
	}
	for _, event := range cmd.Val() {
		w.node.Events = append(w.node.Events, activity.Event{
			Name: textAt(event, 0), At: time.Unix(numberAt(event, 1), 0), Took: time.Duration(numberAt(event, 2)) * time.Millisecond,
		})
	}
}
