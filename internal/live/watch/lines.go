package watch

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"

	"redisops/internal/activity"
	"redisops/internal/keyspace"
)

// The sample of a deployment has mostSample calls, which finds a share of 2% to within a tenth of it.
const mostSample, leastSample = 20_000, 500

// reservoir keeps an even sample of any number of calls.
type reservoir struct {
	size  int
	seen  int
	calls []activity.Call
}

// place returns where the next call goes, or nil if it is not kept.
func (r *reservoir) place() *activity.Call {
	r.seen++
	if len(r.calls) < r.size {
		r.calls = append(r.calls, activity.Call{})
		return &r.calls[len(r.calls)-1]
	}
	if i := rand.IntN(r.seen); i < r.size {
		return &r.calls[i]
	}
	return nil
}

// lineReader takes the lines of MONITOR into a sample. Of the arguments it keeps only keys.
type lineReader struct {
	known  activity.Commands
	sample *reservoir
	// unknown lists commands whose keys could not be told from their values.
	unknown []string
	bytes   int64
	// caller is the client of the latest line that had one, and so of a script's lines.
	caller []byte
	args   [][]byte
}

func isMonitorLine(line []byte) bool {
	return len(line) > 1 && line[0] == '+' && '0' <= line[1] && line[1] <= '9'
}

// read takes in a line, or the start of a long one:
//
//	+1798887930.867766 [0 127.0.0.1:48988] "SET" "k \"q\"\x00" "v"
func (r *lineReader) read(line []byte) {
	_, line, _ = bytes.Cut(line, []byte(" ["))
	end := bytes.Index(line, []byte(`] "`)) // an IPv6 address has brackets of its own
	if end < 0 {
		return
	}
	number, addr, _ := bytes.Cut(line[:end], []byte(" "))
	db, err := strconv.Atoi(string(number))
	if r.args = splitQuoted(r.args[:0], line[end+2:]); err != nil || len(r.args) == 0 {
		return
	}
	inScript := string(addr) == "lua"
	if !inScript {
		r.caller = append(r.caller[:0], addr[:min(len(addr), activity.LongestName)]...)
	}
	command, name := findCommand(r.known, r.args)
	if command == nil {
		if len(r.unknown) < 100 && !slices.Contains(r.unknown, string(name)) {
			r.unknown = append(r.unknown, string(name))
		}
		return
	}
	newCall := func() activity.Call {
		return activity.Call{Command: command.Name, Whole: command.ReadsWhole(r.args), InScript: inScript, Addr: string(r.caller)}
	}
	keyless := command.Name != "wait" && command.Name != "quit" // those are ours
	for escaped := range command.Keys(r.args) {
		keyless = false
		if call := r.sample.place(); call != nil {
			*call = newCall()
			key, err := keyspace.ParseName(`"` + string(escaped) + `"`)
			call.Key, call.HasKey = activity.NewKeyID(db, key), err == nil
		}
	}
	if !keyless {
		return
	}
	if call := r.sample.place(); call != nil {
		*call = newCall()
	}
}

// splitQuoted appends what is between the quotes of each argument, with its escapes. It leaves out one that does not end.
func splitQuoted(args [][]byte, text []byte) [][]byte {
	for len(text) > 0 && text[0] == '"' {
		end := 1
		for end < len(text) && text[end] != '"' {
			if text[end] == '\\' {
				end++
			}
			end++
		}
		if end >= len(text) {
			break
		}
		args, text = append(args, text[1:end]), text[min(end+2, len(text)):]
	}
	return args
}
