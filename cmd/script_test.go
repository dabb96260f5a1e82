package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"redisops": func() { os.Exit(Main()) }})
}

// TestScripts runs the transcripts in testdata/script. Besides the usual
// commands they have $EXAMPLES, the condition [redis:MAJOR.MINOR], and:
//
//	exits CODE ARGS...  run redisops and require that exit code
//	server [ARGS...]    start a server; sets $SERVER (host:port) and $SERVER_DIR
//	shop [ARGS...]      the same, with examples/shop.rdb loaded
//	redis ARGS...       send a command (in key spelling) to the latest server and print the reply
//	save FILE           write a snapshot of the latest server
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examplesDir())
			// Each redisops process built with -race would otherwise sleep before it exits.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			tb, ok := env.T().(testing.TB)
			if !ok {
				return errors.New("the script does not run under package testing")
			}
			env.Values[sessionKey{}] = &session{t: tb}
			return nil
		},
		Condition: func(condition string) (bool, error) {
			var major, minor int
			if _, err := fmt.Sscanf(condition, "redis:%d.%d", &major, &minor); err != nil {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			return redistest.Newest(t).AtLeast(major, minor), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  scriptExits,
			"server": scriptStarting(redistest.Start),
			"shop":   scriptStarting(startShop),
			"redis":  scriptRedis,
			"save":   scriptSave,
		},
	})
}

func examplesDir() string { return filepath.Join(redistest.ProjectRoot(), "examples") }

type sessionKey struct{}

// session is the state of one script.
type session struct {
	t      testing.TB
	server *redistest.Server
}

func sessionOf(ts *testscript.TestScript) *session {
	s, _ := ts.Value(sessionKey{}).(*session)
	return s
}

func scriptStarting(start func(testing.TB, ...string) *redistest.Server) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		s := sessionOf(ts)
		s.server = start(s.t, args...)
		ts.Setenv("SERVER", s.server.Addr)
		ts.Setenv("SERVER_DIR", s.server.Dir)
	}
}

// startShop starts a server that has loaded the example dump.
func startShop(t testing.TB, args ...string) *redistest.Server {
	t.Helper()
	dump, err := os.ReadFile(filepath.Join(examplesDir(), "shop.rdb"))
	if err != nil {
		t.Fatal(err)
	}
	server := redistest.Start(t, args...)
	if err := os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), dump, 0o600); err != nil {
		t.Fatal(err)
	}
	server.Restart()
	return server
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec("redisops", args[1:]...); err != nil {
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

func scriptRedis(ts *testscript.TestScript, wantError bool, args []string) {
	words := make([]any, len(args))
	for i, arg := range args {
		word, err := keyspace.ParseName(arg)
		ts.Check(err)
		words[i] = word
	}
	reply, err := sessionOf(ts).server.Client.Do(context.Background(), words...).Result()
	if failed := err != nil && !errors.Is(err, redis.Nil); failed != wantError {
		ts.Fatalf("%s answered %v, %v", args[0], reply, err)
	} else if failed {
		reply = err
	}
	_, err = fmt.Fprintln(ts.Stdout(), reply)
	ts.Check(err)
}

func scriptSave(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Rename(sessionOf(ts).server.Save(), ts.MkAbs(args[0])))
}
