package cmd

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"redisops/cmd/internal/run"
	"redisops/internal/keyspace"
	"redisops/internal/memmodel"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

// addDumps adds the flags that supply what a dump does not record about its server.
func (v *verb) addDumps() {
	flags, options := v.flags, &v.request.Dumps
	flags.Var(serverVersionValue{options}, "server-version",
		"show sizes as on this server, such as 7.4 or valkey-9.1 (default: the one that saved the dump)")
	flags.Var(quantumValue{&options.Settings}, "allocator-quantum",
		"the smallest step of the server's allocator: 8, or 16 for Debian and Ubuntu packages (default 8)")
	flags.Var(serverSettingValue{&options.Settings, &v.request.Typed.Sizes}, "server-setting",
		"a setting of the server: an encoding limit, cluster-enabled, maxmemory or maxmemory-policy; can be repeated")

	v.completeWith(func(_ context.Context, q *run.Request) error {
		if q.Servers.Snapshot || slices.ContainsFunc(q.Sources, func(source string) bool { return !run.IsServer(source) }) {
			q.Typed.Sizes = append(q.Typed.Sizes, v.typed("server-version", "allocator-quantum")...)
			return nil
		}
		for _, name := range []string{"server-version", "allocator-quantum", "server-setting"} {
			readsConf := name == "server-version" && flags.Changed("conf")
			if flags.Changed(name) && !readsConf {
				q.Notify("--" + name + " is for files, and has no effect here: a live server tells its own version, settings and sizes.")
			}
		}
		return nil
	})
}

type serverVersionValue struct{ options *rdbparse.Options }

func (serverVersionValue) Type() string { return "version" }

func (v serverVersionValue) String() string {
	if v.options.Server == nil {
		return ""
	}
	return v.options.Server.Series()
}

func (v serverVersionValue) Set(text string) error {
	server, err := serverinfo.ParseProduct(text)
	v.options.Server = &server
	return err
}

type quantumValue struct{ settings *memmodel.Settings }

func (quantumValue) Type() string     { return "bytes" }
func (v quantumValue) String() string { return strconv.FormatInt(v.settings.Quantum, 10) }

func (v quantumValue) Set(text string) error {
	quantum, err := strconv.ParseInt(text, 10, 64)
	if err != nil || quantum != 8 && quantum != 16 {
		return errors.New("use 8 or 16, as the line \"Quantum size\" of MEMORY MALLOC-STATS says")
	}
	v.settings.Quantum = quantum
	return nil
}

type serverSettingValue struct {
	settings *memmodel.Settings
	typed    *[]string
}

func (serverSettingValue) Type() string   { return "name=value" }
func (serverSettingValue) String() string { return "" }

// Set also takes a line as redis.conf has it, with a space for the equals sign.
func (v serverSettingValue) Set(text string) error {
	words := strings.Fields(strings.Replace(text, "=", " ", 1))
	if len(words) != 2 {
		return errors.New("write it like hash-max-listpack-entries=1000")
	}
	*v.typed = append(*v.typed, "--server-setting "+keyspace.ShellWord(words[0]+"="+words[1]))
	return v.settings.Set(words[0], words[1])
}
