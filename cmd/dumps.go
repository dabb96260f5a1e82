package cmd

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/memmodel"
	"redisops/internal/serverinfo"
	"redisops/rdbparse"
)

// mostDumpsAtOnce keeps memory flat on a machine with many processors.
const mostDumpsAtOnce = 4

// dumpFlags supply what a dump does not record about the server that wrote it.
type dumpFlags struct {
	options rdbparse.Options
}

func (f *dumpFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Var(serverVersionValue{&f.options}, "server-version", "size a dump's keys as on this server, such as 7.4 or valkey-9.1 (default: the dump's own)")
	flags.Var(quantumValue{&f.options.Settings}, "allocator-quantum", "jemalloc's quantum on a dump's server: 8, or 16 for Debian's and Ubuntu's packages (default 8)")
	flags.Var(serverSettingValue{&f.options.Settings}, "server-setting", "an encoding limit, or cluster-enabled, that a dump's server changed; may be repeated")
}

// find turns paths into dumps.
func (f *dumpFlags) find(s *streams, paths []string) ([]*rdbparse.Dump, error) {
	options := f.options
	options.Stdin = s.in
	for _, path := range paths {
		if path == rdbparse.StandardInput && s.inIsTerminal {
			return nil, errors.New("- reads a dump from a pipe, but standard input is a terminal: try `redis-cli --rdb - | redisops bigkeys -`")
		}
	}
	return rdbparse.Open(paths, options)
}

// open turns paths into the shards of one deployment.
func (f *dumpFlags) open(s *streams, paths []string) (*sources, error) {
	dumps, err := f.find(s, paths)
	if err != nil {
		return nil, err
	}
	opened := &sources{parallel: min(runtime.GOMAXPROCS(0), mostDumpsAtOnce), unit: unitBytes}
	for _, dump := range dumps {
		opened.shards = append(opened.shards, dump)
	}
	return opened, nil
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

type serverSettingValue struct{ settings *memmodel.Settings }

func (serverSettingValue) Type() string   { return "name=value" }
func (serverSettingValue) String() string { return "" }

// Set also takes a line as redis.conf has it, with a space for the equals sign.
func (v serverSettingValue) Set(text string) error {
	words := strings.Fields(strings.Replace(text, "=", " ", 1))
	if len(words) != 2 {
		return errors.New("write it like hash-max-listpack-entries=1000")
	}
	return v.settings.Set(words[0], words[1])
}
