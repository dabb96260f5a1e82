package redistest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// Nutcracker returns the path of twemproxy, which `make servers` installs where
// Debian's packages can be had, or "" if there is none.
func Nutcracker() string {
	for _, name := range []string{filepath.Join(ProjectRoot(), ".tools", "nutcracker", "usr", "sbin", "nutcracker"), "nutcracker"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// StartNutcracker runs that proxy until the test ends, sharding keys over the
// servers by its own hash. It returns host:port on loopback.
func StartNutcracker(t testing.TB, servers ...*Server) string {
	t.Helper()
	dir, addr := t.TempDir(), net.JoinHostPort("127.0.0.1", strconv.Itoa(FreePort(t)))
	config := fmt.Appendf(nil, "pool:\n  listen: %s\n  redis: true\n  servers:\n", addr)
	for _, server := range servers {
		config = fmt.Appendf(config, "   - %s:1\n", server.Addr)
	}
	configPath, logPath := filepath.Join(dir, "nutcracker.yml"), filepath.Join(dir, "nutcracker.log")
	if err := os.WriteFile(configPath, config, 0o600); err != nil {
		t.Fatal(err)
	}
	proxy := exec.Command(Nutcracker(), "-c", configPath, "-o", logPath, "-a", "127.0.0.1", "-s", strconv.Itoa(FreePort(t)))
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = proxy.Process.Kill() // it may be gone already
		_ = proxy.Wait()
	})
	// Its log does not say when it listens, but its open files do.
	Eventually(t, "nutcracker listens", func() bool { return listens(proxy.Process.Pid, addr) })
	return addr
}

// listens reports whether a process has a listening socket at a loopback address. It needs Linux.
func listens(pid int, addr string) bool {
	_, port, _ := net.SplitHostPort(addr)
	number, _ := strconv.Atoi(port)
	table, _ := os.ReadFile("/proc/net/tcp")
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line) // number, local address, remote address, state, ..., inode
		if len(fields) < 10 || fields[1] != fmt.Sprintf("0100007F:%04X", number) || fields[3] != "0A" {
			continue
		}
		for _, file := range files {
			if target, _ := os.Readlink(file); target == "socket:["+fields[9]+"]" {
				return true
			}
		}
	}
	return false
}
