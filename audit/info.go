package audit

import (
	"strconv"

	"redisops/internal/serverinfo"
)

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
