package audit

import (
	"fmt"
	"strconv"

	"redisops/internal/rule"
	"redisops/internal/serverinfo"
)

// view is what a rule sees: one node, within its deployment.
//
// Reading an input that is not known gives a zero and sets lack. From then on
// the rule's findings are dropped and it is listed as skipped, so no rule can
// take unknown for zero. A rule therefore reads first whatever may clear it.
type view struct {
	*deployment
	node  *serverinfo.Node
	check *check

	lack *rule.Skipped
	// readData says that the rule looked at the keys.
	readData bool
	findings []reported
	skipped  []rule.Skipped
}

// part judges one of a rule's independent conditions, so that an input missing
// for one does not silence the others.
func (v *view) part(judge func()) {
	judge()
	if v.lack != nil {
		v.skipped = append(v.skipped, *v.lack)
		v.lack = nil
	}
}

// knows runs read, and reports whether all that it read was known. It leaves no
// lack behind.
func (v *view) knows(read func()) bool {
	before := v.lack
	v.lack = nil
	read()
	known := v.lack == nil
	v.lack = before
	return known
}

// surely reports whether a condition is known to hold.
func (v *view) surely(condition func() bool) bool {
	var holds bool
	return v.knows(func() { holds = condition() }) && holds
}

// needs records that the rule cannot apply to this kind of target.
func (v *view) needs(reason string) {
	if v.lack == nil {
		v.lack = &rule.Skipped{Reason: reason}
	}
}

// needsFlag records that the rule can apply only with what a flag would tell it.
func (v *view) needsFlag(reason, flag string) {
	if v.lack == nil {
		v.lack = &rule.Skipped{Reason: reason + ": give " + flag, Needs: flag}
	}
}

// withheld records that a server kept back what the rule needs.
func (v *view) withheld(reason string) {
	if v.lack == nil {
		v.lack = new(withheld(reason))
	}
}

func withheld(reason string) rule.Skipped { return rule.Skipped{Reason: reason, Refused: true} }

// from reports whether input was gathered, and records the lack if not.
func (v *view) from(input serverinfo.Input) bool {
	if v.node.Refused[input] == serverinfo.NotSent {
		v.withheld(fmt.Sprintf("%s %s", input, serverinfo.NotSent))
		return false
	}
	if reply, refused := v.node.Refused[input]; refused {
		v.withheld(refusal(input, reply))
		return false
	}
	if v.node.Origin != serverinfo.OriginLive {
		v.needs(fmt.Sprintf("needs %s from a live server", input))
		return false
	}
	return true
}

func (v *view) lookupSetting(name string) (string, bool) {
	if setting, ok := v.node.Settings[name]; ok {
		return setting.Value, true
	}
	field, yesNo := infoFieldFor(name)
	value, ok := v.node.Info[field]
	if ok && yesNo {
		value = map[bool]string{true: "yes", false: "no"}[value == "1"]
	}
	return value, ok && field != ""
}

// infoFieldFor names the INFO field that shows a setting when CONFIG does not.
func infoFieldFor(setting string) (field string, yesNo bool) {
	switch setting {
	case "maxmemory", "maxclients":
		return setting, false
	case "maxmemory-policy":
		return "maxmemory_policy", false
	case "repl-backlog-size":
		return "repl_backlog_size", false
	case "replica-priority":
		return "slave_priority", false
	case "appendonly":
		return "aof_enabled", true
	case "replica-read-only":
		return "slave_read_only", true
	case "cluster-enabled":
		return "cluster_enabled", true
	}
	return "", false
}

func (v *view) hasSetting(name string) bool {
	_, ok := v.lookupSetting(name)
	return ok
}

func (v *view) setting(name string) string {
	value, ok := v.lookupSetting(name)
	reply, refused := v.node.Refused[serverinfo.InputConfig]
	switch {
	case ok, v.leftOpen(name):
	case refused:
		v.withheld(refusal(serverinfo.InputConfig, reply))
	case v.node.Origin == serverinfo.OriginLive:
		v.withheld("the server does not show the setting " + name)
	case v.node.Settings == nil:
		v.needs("needs settings: give a live server, a redis.conf or saved CONFIG GET output")
	case v.node.Origin == serverinfo.OriginSaved && !v.node.Settings.Whole():
		v.withheld("the file has only some of the server's settings: save `CONFIG GET '*'`")
	default:
		v.needs("the file does not show the setting " + name)
	}
	return value
}

func (v *view) number(setting string) int64 {
	n, err := strconv.ParseInt(v.setting(setting), 10, 64)
	if err != nil {
		v.needs("the setting " + setting + " is not a number")
	}
	return n
}

func (v *view) on(setting string) bool { return v.setting(setting) == "yes" }

// field reads a field of INFO that every server has.
func (v *view) field(name string) string {
	value, ok := v.node.Info[name]
	reply, refused := v.node.Refused[serverinfo.InputInfo]
	switch {
	case ok:
	case refused:
		v.withheld(refusal(serverinfo.InputInfo, reply))
	case v.node.Origin == serverinfo.OriginLive:
		v.withheld("the server's INFO has no " + name)
	case v.node.Info == nil:
		v.needs("needs INFO: give a live server or saved INFO output")
	case !v.node.Info.Whole():
		v.withheld("the saved INFO has only some of its sections: save `INFO everything`")
	default:
		v.needs("the saved INFO has no " + name + ": save `INFO everything`")
	}
	return value
}

func (v *view) counter(field string) int64 {
	n, err := strconv.ParseInt(v.field(field), 10, 64)
	if err != nil {
		v.needs("the INFO field " + field + " is not a number")
	}
	return n
}

func (v *view) ratio(field string) float64 {
	n, err := strconv.ParseFloat(v.field(field), 64)
	if err != nil {
		v.needs("the INFO field " + field + " is not a number")
	}
	return n
}

// section requires a section of INFO in which a missing line means zero.
func (v *view) section(name string) {
	if !v.node.Info.HasSection(name) {
		v.field(name + " section")
	}
}

// calls counts the runs of a command.
func (v *view) calls(command string) int64 {
	v.section("commandstats")
	calls, _ := v.node.Info.Items("cmdstat_" + command).Int("calls")
	return calls
}

// growth is how much a counter rose between the two samples of INFO, and in how
// many seconds.
func (v *view) growth(field string) (rise int64, seconds float64, ok bool) {
	first, hasFirst := v.node.Info.Int(field)
	second, hasSecond := v.node.Later.Int(field)
	from, _ := v.node.Info.Int("server_time_usec")
	to, _ := v.node.Later.Int("server_time_usec")
	sameRun := v.node.Info["run_id"] == v.node.Later["run_id"]
	return second - first, float64(to-from) / 1e6, hasFirst && hasSecond && sameRun && to > from && second >= first
}

// refusal says what a server refused and what would allow it.
func refusal(input serverinfo.Input, reply string) string {
	switch {
	case serverinfo.IsDenial(reply):
		return fmt.Sprintf("%s is denied to this user: grant %s", input, input.Grant())
	case serverinfo.IsUnknownCommand(reply):
		return fmt.Sprintf("%s is renamed or removed on this server, as on most managed services", input)
	}
	return fmt.Sprintf("%s failed: %s", input, reply)
}
