package watch

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"redisops/internal/activity"
	"redisops/internal/conn"
)

const (
	// descriptionBytes is the most that COMMAND INFO says about a command with its subcommands.
	descriptionBytes = 6 << 10
	histogramBytes   = 600
	// mostCommands is far more than any server has.
	mostCommands   = 4000
	longestCommand = 64
)

// learnUsedCommands learns those that the server has ever run.
func (w *watcher) learnUsedCommands() {
	names := []string{"quit"}
	for name := range activity.UsageOf(w.info) {
		container, _, _ := strings.Cut(name, "|")
		names = append(names, container)
	}
	w.learnCommands(names)
}

// learnCommands asks where the keys are among the arguments of commands, unless it has asked before.
func (w *watcher) learnCommands(names []string) {
	known := w.node.Commands
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { _, asked := known[name]; return asked })
	for part := range slices.Chunk(names, int(w.budget()/descriptionBytes)) {
		args := []any{"COMMAND", "INFO"}
		for _, name := range part {
			args = append(args, name)
		}
		cmd := redis.NewSliceCmd(w.ctx, args...)
		if len(known) > mostCommands || !w.ask(activity.KeyNames, cmd) {
			return
		}
		for i, description := range cmd.Val()[:min(len(part), len(cmd.Val()))] {
			known[part[i]] = commandOf(description)
			subcommands, _ := itemAt(description, 9).([]any)
			for _, description := range subcommands {
				if command := commandOf(description); command != nil {
					_, subcommand, _ := strings.Cut(command.Name, "|")
					known[part[i]+"|"+subcommand] = command
				}
			}
		}
	}
}

// commandOf reads name, arity, flags, first key, last key and step. It is nil for an unknown command.
func commandOf(description any) *activity.Command {
	name := textAt(description, 0)
	if name == "" {
		return nil
	}
	flags, _ := itemAt(description, 2).([]any)
	command := &activity.Command{Name: strings.ToLower(name), Write: slices.Contains(flags, "write")}
	if !slices.Contains(flags, "pubsub") { // a shard channel is described as a key
		command.FirstKey, command.LastKey = int(numberAt(description, 3)), int(numberAt(description, 4))
		command.KeyStep = int(numberAt(description, 5))
	}
	return command
}

// findCommand returns the command that args call, or else nil and the name to ask about.
func findCommand(known activity.Commands, args [][]byte) (command *activity.Command, name []byte) {
	name = bytes.ToLower(args[0][:min(len(args[0]), longestCommand)])
	command = known[string(name)]
	if command != nil && command.FirstKey == 0 && len(args) > 1 && len(args[1]) <= longestCommand {
		command = cmp.Or(known[string(name)+"|"+strings.ToLower(string(args[1]))], command)
	}
	return command, name
}

// itemAt is nil unless reply is an array with such an item.
func itemAt(reply any, i int) any {
	if items, _ := reply.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

func textAt(reply any, i int) string {
	text, _ := itemAt(reply, i).(string)
	return text
}

func numberAt(reply any, i int) int64 {
	n, _ := itemAt(reply, i).(int64)
	return n
}

// timedCommands lists the commands whose histograms fit in one reply, or none if all do.
func (w *watcher) timedCommands() (names []any) {
	usage, most := activity.UsageOf(w.info), int(w.budget()/histogramBytes)
	if len(usage) <= most {
		return nil
	}
	costlierFirst := func(a, b string) int { return cmp.Compare(usage[b].Microseconds, usage[a].Microseconds) }
	for _, name := range slices.SortedFunc(maps.Keys(usage), costlierFirst)[:most] {
		names = append(names, name)
	}
	return names
}

func (w *watcher) readHistograms(names []any) map[string]activity.Histogram {
	switch {
	case w.conn.Server.Before(7, 0):
		w.node.Missing[activity.Percentiles] = activity.Reason{Text: "it needs Redis 7.0"}
	case w.info == nil:
		return nil
	case w.info["latency_percentiles_usec_hello"]+w.info["latency_percentiles_usec_info"] == "":
		w.node.Missing[activity.Percentiles] = activity.Reason{Text: "latency-tracking is off"}
	}
	cmd := redis.NewCmd(w.ctx, append([]any{"LATENCY", "HISTOGRAM"}, names...)...)
	if !w.ask(activity.Percentiles, cmd) {
		return nil
	}
	histograms := map[string]activity.Histogram{}
	for name, fields := range conn.FieldsOf(cmd.Val()) {
		histogram := activity.Histogram{}
		buckets, _ := conn.FieldsOf(fields)["histogram_usec"].([]any)
		for i := 1; i < len(buckets); i += 2 {
			histogram[numberAt(buckets, i-1)] = numberAt(buckets, i)
		}
		histograms[strings.ToLower(name)] = histogram
	}
	return histograms
}
