package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// People paste advice into production, so it keeps to these rules, and
// advice_test.go follows every piece of it on real servers:
//
//   - The running server is changed before its file: a restart into new settings
//     is the way to lose data.
//   - The lines for the file are given. CONFIG REWRITE would copy the users of an
//     included file into the main one, after which the server does not start.
//   - No value is guessed. What only the reader knows is a placeholder.
//   - What the reader must do or check first is a step of its own.

// Placeholders have two words, so that a server refuses them: see [rule.Step].
const (
	chosenSize      = "<chosen size>"
	chosenValue     = "<chosen value>"
	newPassword     = "<new password>"
	currentPassword = "<current password>"
)

func say(format string, args ...any) []string {
	return []string{rule.Say(fmt.Sprintf(format, args...))}
}

// run is a step with commands.
func run(text string, commands ...string) []string {
	return append([]string{rule.Say(text)}, commands...)
}

// write is a step with lines for a file.
func write(text string, lines ...string) []string {
	steps := []string{rule.Say(text)}
	for _, line := range lines {
		steps = append(steps, rule.FileLine(line))
	}
	return steps
}

// change is a new value for a setting, as CONFIG GET would print it.
type change struct{ setting, value string }

// set gives the steps that apply changes, in order, and make them last.
func (v *view) set(changes ...change) []string {
	if v.managed() {
		return v.setAtProvider(changes...)
	}
	if v.node.Container != nil {
		return v.setAtRestart(changes...)
	}
	return slices.Concat(v.setNow(changes...), v.keep(changes...))
}

func (v *view) setNow(changes ...change) []string {
	if v.managed() {
		return v.setAtProvider(changes...)
	}
	var commands []string
	for _, c := range changes {
		value := word(c.value)
		if c.value == chosenSize || c.value == chosenValue {
			value = c.value // in quotes it would be one word
		}
		commands = append(commands, fmt.Sprintf("CONFIG SET %s %s", v.acceptedName(c.setting), value))
	}
	if slices.ContainsFunc(v.node.Renames, func(r serverinfo.Rename) bool { return r.Command == "config" }) {
		return run("On each server that already runs with this file, run this by CONFIG's new name:", commands...)
	}
	return v.runNow(commands...)
}

func (v *view) runNow(commands ...string) []string {
	if v.node.Container != nil {
		return run("If the container already runs and holds data, run in it:", commands...)
	}
	if v.node.Origin == serverinfo.OriginConf {
		return run("On each server that already runs with this file, run:", commands...)
	}
	return run("Run:", commands...)
}

func (v *view) setAtProvider(changes ...change) []string {
	if provider := v.node.Info.Provider(); provider != "" {
		return write("Set this in the parameters of "+provider+", if it offers the setting:", v.lines(changes)...)
	}
	return write("CONFIG is not available. Set this in the provider's parameters. If you renamed CONFIG, "+
		"use its new name, and write this in redis.conf too:", v.lines(changes)...)
}

// keep gives the step that makes changes outlast a restart. The lines go last,
// where they win over every other line and included file.
func (v *view) keep(changes ...change) []string { return v.keepLines(v.lines(changes)...) }

func (v *view) keepLines(lines ...string) []string {
	if file := v.declared(); file != nil {
		return file.addToContainer(lines)
	}
	return write("Write this at the end of "+v.settingsFile()+":", lines...)
}

// setAtRestart is set for what a running server cannot change.
func (v *view) setAtRestart(changes ...change) []string {
	if v.managed() {
		return v.setAtProvider(changes...)
	}
	if v.node.Container != nil {
		return slices.Concat(v.keep(changes...), afterReplacing)
	}
	return slices.Concat(v.keep(changes...), say("It takes effect at the next restart. Check first what a restart would lose."))
}

// settingsFile names where the node's settings are written. Among several nodes
// it gives no path, so that their steps are the same.
func (v *view) settingsFile() string {
	path, stated := v.node.Info["config_file"]
	switch {
	case v.node.Origin == serverinfo.OriginConf && v.node.Name == "-":
		return "the file"
	case v.node.Origin == serverinfo.OriginConf:
		return spell(v.node.Name)
	case stated && path == "":
		return "the server's startup settings"
	case path == "" || len(v.servers) > 1 || v.surely(v.hasReplicas):
		return "the server's redis.conf"
	}
	return spell(path)
}

// lines writes changes for a redis.conf.
func (v *view) lines(changes []change) []string {
	var lines []string
	for _, c := range changes {
		for _, value := range v.lineValues(c) {
			lines = append(lines, v.acceptedName(c.setting)+" "+value)
		}
	}
	return lines
}

// lineValues gives what follows the setting's name, on each line that a change takes.
func (v *view) lineValues(c change) []string {
	inGroupsOf := func(size int) (groups []string) {
		for words := range slices.Chunk(strings.Fields(c.value), size) {
			groups = append(groups, strings.Join(words, " "))
		}
		return groups
	}
	switch {
	case strings.Contains(c.value, chosenSize) || c.value == chosenValue || c.value == newPassword:
		return []string{c.value}
	case c.setting == "save" && c.value != "" && v.knownAtLeast(7, 0):
		return []string{`""`, c.value} // after an include, each save line drops those before it
	case c.setting == "save":
		return append([]string{`""`}, inGroupsOf(2)...) // Redis 6 ignores a line with several rules
	case c.setting == "client-output-buffer-limit":
		return inGroupsOf(4) // Redis 6 takes one class on a line
	case c.setting == "replicaof":
		return []string{cmp.Or(c.value, "no one")}
	}
	return []string{word(c.value)}
}

// knownAtLeast reports whether the server is known, and not only assumed, to have
// the features of a version of Redis.
func (v *view) knownAtLeast(major, minor int) bool {
	return !v.node.ProductAssumed && v.node.Product.AtLeast(major, minor)
}

// acceptedName spells a canonical name so that the server is sure to accept it.
func (v *view) acceptedName(setting string) string {
	if v.knownAtLeast(7, 0) || strings.HasPrefix(setting, "set-") { // sets never had ziplists
		return setting
	}
	return strings.Replace(setting, "-listpack-", "-ziplist-", 1)
}

// resetCounters is the last step of a finding that rests on a counter.
func (v *view) resetCounters(when string) []string {
	if v.managed() {
		return nil
	}
	return run(when+", clear the count. This resets all of INFO's counters:", "CONFIG RESETSTAT")
}

// forProvider replaces steps that a managed service does not let its users take.
func (v *view) forProvider(steps []string) []string {
	isWithheld := func(step string) bool {
		name, _, _ := strings.Cut(step, " ")
		return slices.Contains([]string{"ACL", "BGREWRITEAOF", "BGSAVE", "CONFIG", "REPLICAOF"}, name) ||
			strings.HasPrefix(step, "CLUSTER REPLICATE")
	}
	if provider := v.node.Info.Provider(); provider != "" && slices.ContainsFunc(steps, isWithheld) {
		return say("%s runs this server. Make the change in its console, or ask its support.", provider)
	}
	return steps
}

// confSize writes bytes for a setting, rounded up to a whole unit.
func confSize(bytes int64) string {
	if bytes%gb == 0 {
		return fmt.Sprintf("%dgb", bytes/gb)
	}
	return fmt.Sprintf("%dmb", (bytes+mb-1)/mb)
}

// roundUp gives the first power of two, from 1 MiB, that is at least bytes.
// Nodes of about one size then get the same advice.
func roundUp(bytes int64) int64 {
	size := int64(mb)
	for size < bytes && size < 1<<60 {
		size *= 2
	}
	return size
}
