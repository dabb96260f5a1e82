//go:build unix

package cmd

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"redisops/internal/redistest"
)

// atTerminal is redisops running on a pseudo-terminal, which is also its /dev/tty.
type atTerminal struct {
	t        *testing.T
	process  *exec.Cmd
	keyboard *os.File
	screen   screen
	closed   chan struct{}
}

// startAtTerminal runs a shell command line in dir, so that it can have pipes and redirections.
func startAtTerminal(t *testing.T, dir, line string) *atTerminal {
	t.Helper()
	a := &atTerminal{t: t, process: exec.Command("sh", "-c", line), closed: make(chan struct{})}
	a.process.Dir = dir
	a.process.Env = append(os.Environ(), "XDG_STATE_HOME="+dir, "NO_COLOR=1", "GORACE=atexit_sleep_ms=0")
	var err error
	if a.keyboard, err = pty.StartWithSize(a.process, &pty.Winsize{Rows: 50, Cols: 200}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(a.closed)
		_, _ = io.Copy(&a.screen, a.keyboard) // it ends with an error when the process does
	}()
	t.Cleanup(func() {
		if a.process.ProcessState == nil {
			_ = syscall.Kill(-a.process.Process.Pid, syscall.SIGKILL)
			_ = a.process.Wait()
		}
		_ = a.keyboard.Close()
		if t.Failed() {
			t.Logf("$ %s\n%s", line, &a.screen)
		}
	})
	return a
}

// await waits until the screen has shown something that fits a regular expression.
func (a *atTerminal) await(expression string) {
	a.t.Helper()
	wanted := regexp.MustCompile(expression)
	redistest.Eventually(a.t, "the terminal shows "+expression, func() bool { return wanted.MatchString(a.screen.String()) })
}

const prompt = `\? \[y/N\] $`

// answer waits for the question, and types keys.
func (a *atTerminal) answer(keys string) {
	a.t.Helper()
	a.await(prompt)
	if _, err := a.keyboard.WriteString(keys); err != nil {
		a.t.Fatal(err)
	}
}

// wantExit waits for the end, and returns all that was shown.
func (a *atTerminal) wantExit(code int) string {
	a.t.Helper()
	_ = a.process.Wait() // the exit code is checked
	<-a.closed
	if got := a.process.ProcessState.ExitCode(); got != code {
		a.t.Errorf("exit %d, not %d", got, code)
	}
	return a.screen.String()
}

const ctrlC, ctrlD = "\x03", "\x04"

var answers = []struct {
	name, keys string
	exit       int
}{
	{"y", "y\n", 0},
	{"yes", " YES \n", 0},
	{"n", "n\n", exitFailed},
	{"empty", "\n", exitFailed},
	{"another word", "yesterday\n", exitFailed},
	{"end of input", ctrlD, exitFailed},
	{"Ctrl-C", ctrlC, exitInterrupted},
	{"y and then Ctrl-C", "y" + ctrlC, exitInterrupted},
}

func TestOnlyYesChangesAnything(t *testing.T) {
	t.Parallel()
	for _, verb := range []struct{ name, line, question, afterYes string }{
		{"delete", "exec redisops delete SERVER cart --backup new.resp", `Delete 1 key`, ""},
		{"delete from standard input", "exec redisops delete SERVER --from - <names", `Delete 1 key`, ""},
		{"delete into a file", "exec redisops delete SERVER cart --format json >receipt.json", `Delete 1 key`, ""},
		{"restore", "exec redisops restore SERVER old.resp --replace", `Restore 1 key on \S+, overwriting 1 key that exists`, "old"},
	} {
		t.Run(verb.name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			line := strings.ReplaceAll(verb.line, "SERVER", server.Addr)
			for _, answer := range answers {
				t.Run(answer.name, func(t *testing.T) {
					dir := t.TempDir()
					server.Do("SET", "cart", "old")
					// The second name would be the answer, if that were read from standard input.
					startAtTerminal(t, dir, `printf 'cart\ny\n' >names; redisops delete `+server.Addr+" cart --backup old.resp --yes").wantExit(0)
					server.Do("SET", "cart", "new")

					a := startAtTerminal(t, dir, line)
					a.await(`(?s)Plan.*` + verb.question + `.*` + prompt)
					a.answer(answer.keys)
					shown := a.wantExit(answer.exit)
					want := "new"
					if answer.exit == 0 {
						want = verb.afterYes
					} else if _, err := os.Stat(dir + "/new.resp"); err == nil {
						t.Error("a backup was begun")
					}
					if got := server.Client.Get(t.Context(), "cart").Val(); got != want {
						t.Errorf("the key holds %q, not %q", got, want)
					}
					if answer.exit == exitFailed && !regexp.MustCompile(`(?m)^redisops: nothing was changed`).MatchString(shown) {
						t.Error("no line says that nothing was changed")
					}
				})
			}
		})
	}
}

func TestAnswerIsNeverTakenFromAPipe(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("SET", "cart", 1)
	for _, line := range []string{"echo y | redisops delete SERVER cart", "echo cart | redisops delete SERVER --from - 2>&1 | cat; exit 2"} {
		shown := startAtTerminal(t, t.TempDir(), strings.ReplaceAll(line, "SERVER", server.Addr)).wantExit(exitFailed)
		if !strings.Contains(shown, "Add --yes") || server.Do("EXISTS", "cart").Val() != int64(1) {
			t.Errorf("%s went ahead", line)
		}
	}
}

func TestKeyThatChangesAtThePromptIsSpared(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"", "--backup backup.resp"} {
		server := redistest.Start(t)
		server.Do("MSET", "session:stale", 1, "session:renewed", 2, "session:retyped", 3, "session:gone", 4)
		a := startAtTerminal(t, t.TempDir(), "redisops delete "+server.Addr+" --match 'session:*' --type string --without-ttl "+more)
		a.await(prompt)
		server.Do("EXPIRE", "session:renewed", 1000)
		server.Do("DEL", "session:retyped", "session:gone")
		server.Do("HSET", "session:retyped", "f", 1)
		server.Do("SET", "session:new", 5)
		want := redistest.ContentsOf(server)
		delete(want, redistest.KeyID{Name: "session:stale"})

		a.answer("y\n")
		a.wantExit(0)
		a.await(`(?s)Keys deleted +1\r.*Keys already gone +1\r.*Keys that no longer match +2\r`)
		want.Expect(nil, server)
	}
}

func TestProgressOfADeletionIsErasedBeforeItsReceipt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	server.Do("DEBUG", "POPULATE", 100, "cart")
	proxy := redistest.StartProxy(t, server.Addr)
	held := make(chan struct{})
	proxy.On("UNLINK", 2, func() redistest.Fault {
		select {
		case <-held:
		case <-t.Context().Done():
		}
		return redistest.Pass
	})
	a := startAtTerminal(t, t.TempDir(), "redisops delete "+proxy.Addr+" --match 'cart:*'")
	a.answer("y\n")
	a.await(`Deleting +[1-9]\d%.*/100`)
	close(held)
	if shown := a.wantExit(0); !regexp.MustCompile(`\r +\r+Receipt`).MatchString(shown) {
		t.Errorf("the bar was not erased: %q", shown)
	}
}
