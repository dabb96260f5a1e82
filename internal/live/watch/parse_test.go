package watch

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"testing"

	"redisops/internal/activity"
	"redisops/internal/conn"
	"redisops/internal/keyspace"
)

var someCommands = activity.Commands{
	"set": {Name: "set", FirstKey: 1, LastKey: 1, KeyStep: 1}, "mset": {Name: "mset", FirstKey: 1, LastKey: -1, KeyStep: 2},
	"blpop": {Name: "blpop", FirstKey: 1, LastKey: -2, KeyStep: 1}, "lrange": {Name: "lrange", FirstKey: 1, LastKey: 1, KeyStep: 1},
	"eval": {Name: "eval"}, "xreadgroup": {Name: "xreadgroup"}, "ping": {Name: "ping"}, "quit": {Name: "quit"},
	"object": {Name: "object"}, "object|freq": {Name: "object|freq", FirstKey: 2, LastKey: 2, KeyStep: 1},
}

func callsOf(text string) []activity.Call {
	sample := &reservoir{size: 100}
	b := &bursts{watcher: new(watcher)}
	_ = b.read(&conn.Stream{Reader: bufio.NewReader(strings.NewReader(text))}, &lineReader{known: someCommands, sample: sample}, nil)
	return sample.calls
}

func TestLinesOfMonitorGiveKeysAndNoValues(t *testing.T) {
	const start = "+1798887930.867766 [3 10.0.0.1:7] "
	for line, want := range map[string]string{
		`"SET" "k \"q\"\x00" "v"`:                                 `set "k \"q\"\x00"`,
		`"mset" "a" "1" "b" "2"`:                                  "mset a,mset b",
		`"BLPOP" "a" "b" "0"`:                                     "blpop a,blpop b",
		`"EVAL" "return 1" "1" "a" "value"`:                       "eval a",
		`"EVAL" "return 1" "9223372036854775807"`:                 "eval",
		`"XREADGROUP" "GROUP" "streams" "c" "STREAMS" "a" ">"`:    "xreadgroup a",
		`"OBJECT" "Freq" "a"`:                                     "object|freq a",
		`"LRANGE" "a" "0" "-1"`:                                   "lrange a whole",
		`"LRANGE" "a" "0" "9"`:                                    "lrange a",
		`"PING" "value"`:                                          "ping",
		`"QUIT"`:                                                  "",
		`"UNKNOWN" "value"`:                                       "",
		`"MSET" "a" "` + strings.Repeat(`\\`, 9000) + `" "b" "2"`: "mset a",
	} {
		var got []string
		for _, call := range callsOf("+OK\r\n" + start + line + "\r\n:0\r\n") {
			text := call.Command
			if call.HasKey {
				text += " " + keyspace.Spell([]byte(call.Key.Name))
			}
			if call.Whole {
				text += " whole"
			}
			if got = append(got, text); call.Addr != "10.0.0.1:7" || call.HasKey && call.Key.DB != 3 {
				t.Errorf("%.60s: %+v", line, call)
			}
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%.60s gives %q, not %q", line, got, want)
		}
	}
}

func TestCommandsOfAScriptBelongToItsCaller(t *testing.T) {
	calls := callsOf("+1.0 [0 [::1]:7] \"EVAL\" \"x\" \"0\"\r\n+1.0 [0 lua] \"SET\" \"a\" \"1\"\r\n")
	if len(calls) != 2 || !calls[1].InScript || calls[1].Addr != "[::1]:7" {
		t.Errorf("%+v", calls)
	}
}

func FuzzMonitorLines(f *testing.F) {
	f.Add([]byte("k \"q\"\x00"), []byte("\\\" \"v"), "+1.0 [0 lua] \"mset\" \"a\\")
	f.Add([]byte(""), []byte("] \""), "+1.0 [0 unix:/s] \"eval\" \"\" \"-3\"\r\n-ERR\r\n")
	f.Fuzz(func(t *testing.T, key, value []byte, anything string) {
		for _, call := range callsOf(anything) {
			if len(call.Key.Name) > activity.LongestName {
				t.Errorf("a name of %d bytes was kept", len(call.Key.Name))
			}
		}
		if len(key) > 900 { // the line's start must fit the test's buffer
			return
		}
		calls := callsOf(fmt.Sprintf("+1.0 [0 a:1] \"SET\" %s %s\r\n", keyspace.AppendQuoted(nil, key), keyspace.AppendQuoted(nil, value)))
		if !slices.Equal(calls, []activity.Call{{Command: "set", Key: activity.NewKeyID(0, key), HasKey: true, Addr: "a:1"}}) {
			t.Errorf("SET %q %q gives %+v", key, value, calls)
		}
	})
}

func FuzzClientList(f *testing.F) {
	f.Add("id=5 addr=127.0.0.1:41118 name=a=b age=0 flags=O omem=12 tot-cmds=\nid=6\n")
	f.Fuzz(func(t *testing.T, reply string) {
		var list clientList
		if list.add(reply); len(list.clients) > strings.Count(reply, "id=") {
			t.Errorf("%q gives %+v", reply, list.clients)
		}
	})
}

func FuzzLogEntry(f *testing.F) {
	f.Add("MSET", "name... (12 more bytes)", "secret", "... (3 more arguments)")
	f.Fuzz(func(t *testing.T, command, first, second, third string) {
		w := &watcher{node: &activity.Node{Commands: someCommands}}
		entry := w.logEntry([]any{int64(1), int64(2), int64(3), []any{command, first, second, third}})
		if entry.Command == "set" && entry.HasKey && !cutList.MatchString(command) && !cutList.MatchString(first) && !strings.HasPrefix(first, entry.Key.Name) {
			t.Errorf("the key of SET %q is %q", first, entry.Key.Name)
		}
	})
}
