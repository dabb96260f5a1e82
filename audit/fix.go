package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"redisops/internal/serverinfo"
)

// change is a new value for a setting, written as in redis.conf.
type change struct{ setting, value string }

// set gives the steps that apply changes, in order, and make them last. The
// running server always comes first, also when a file is audited: a restart into
// new settings is the way to lose data.
func (v *view) set(changes ...change) []string {
	return append(v.setNow(changes...), v.keep(changes...)...)
}

func (v *view) setNow(changes ...change) []string {
	var steps []string
	switch {
	case v.managed():
		steps = []string{"# CONFIG is not available: set these in the provider's parameters, or use CONFIG's new name"}
	case v.node.Origin == serverinfo.OriginConf:
		steps = []string{"# on each server that already runs with this file:"}
		if len(changes) > 0 && slices.ContainsFunc(v.node.Renames, func(r serverinfo.Rename) bool { return r.Command == "config" }) {
			steps = append(steps, "# (by CONFIG's new name, since this file renames or removes it)")
		}
	}
	for _, c := range changes {
		steps = append(steps, fmt.Sprintf("CONFIG SET %s %s", v.nameOf(c.setting), word(c.value)))
	}
	return steps
}

// keep gives the step that makes changes outlast a restart.
func (v *view) keep(changes ...change) []string {
	switch {
	case v.managed():
		return nil
	case v.node.Info["config_file"] != "":
		return []string{"CONFIG REWRITE"}
	}
	return v.edit(changes...)
}

// edit tells which lines to write for the next start.
func (v *view) edit(changes ...change) []string {
	steps := []string{"# write in the server's startup settings:"}
	if v.node.Origin == serverinfo.OriginConf {
		steps = []string{"# write in the file:"}
	}
	for _, c := range changes {
		steps = append(steps, "#   "+v.nameOf(c.setting)+" "+cmp.Or(c.value, `""`))
	}
	return steps
}

// nameOf spells a canonical name as this server's version accepts it.
func (v *view) nameOf(setting string) string {
	if v.node.Product.Known() && !v.node.Product.AtLeast(7, 0) {
		return strings.Replace(setting, "-listpack-", "-ziplist-", 1)
	}
	return setting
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
