package audit

import (
	"strconv"

	"redisops/internal/serverinfo"
)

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
