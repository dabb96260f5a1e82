//go:build unix

package cmd

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/redistest"
)

func TestTopEvictsNothingWhenItIsStoppedInABurst(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.Do("DEBUG", "POPULATE", 2000)
		server.Do("SET", "busy", binaryValue)
		if build.AtLeast(8, 6) {
			server.Do("HOTKEYS", "START", "METRICS", 1, "NET", "COUNT", 1) // someone else's, so that MONITOR is used
		}
		const room = 8 << 20
		full := redistest.MakeFull(t, redistest.Pressure{Policy: "allkeys-lru", Room: room}, server)
		stop := keepSending(t, server.Addr, "writer", 2*time.Millisecond, []any{"SET", "busy", binaryValue}, []any{"SET", "busy", binaryValue})
		process, _ := startTop(t, server.Addr, "--for", "5m")
		inBurst := func() bool {
			for line := range strings.Lines(fmt.Sprint(server.Do("CLIENT", "LIST").Val())) {
				if strings.Contains(line, "flags=O") && strings.Contains(line, "cmd=wait") {
					return true
				}
			}
			return false
		}
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("no burst was seen")
			}
			if !inBurst() {
				continue
			}
			if _ = process.Process.Signal(syscall.SIGSTOP); inBurst() {
				break
			}
			_ = process.Process.Signal(syscall.SIGCONT)
		}
		// An ordinary monitor would be sent four times this, far more than the room and the sockets hold.
		goal := server.InfoNumber("total_net_input_bytes") + room
		redistest.Eventually(t, "enough was written", func() bool { return server.InfoNumber("total_net_input_bytes") > goal })
		stop()
		full.Check(nil)
	})
}

func TestTopRedrawsATerminalInPlace(t *testing.T) {
	t.Parallel()
	const clearScreen, height = "\x1b[H\x1b[2J", 8
	server := redistest.Start(t)
	keepSending(t, server.Addr, "web", 5*time.Millisecond, times(20, func(int) []any { return []any{"GET", "hot"} })...)
	a := startAtTerminal(t, t.TempDir(), fmt.Sprintf("stty rows %d; exec redisops top %s --follow --for 200ms", height, server.Addr))
	redistest.Eventually(t, "the third page", func() bool { return strings.Count(a.screen.String(), clearScreen) >= 3 })
	for _, page := range strings.Split(a.screen.String(), clearScreen)[1:3] {
		first, _, _ := strings.Cut(page, "\n")
		if !strings.HasSuffix(first, ".\r") || strings.Count(page, "\n") >= height || !strings.Contains(page, "A taller terminal") {
			t.Errorf("want the sentence first, in a page that does not scroll:\n%s", page)
		}
	}
}
