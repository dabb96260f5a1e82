package redistest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// startTimeout allows for loading a large dump on a busy machine.
const startTimeout = 2 * time.Minute

// Server is a running server that ends with its test.
type Server struct {
	Build Build
	Port  int
	// Addr is host:port on loopback.
	Addr string
	// Dir is the server's working directory.
	Dir string
	// Client is connected as the default user and never retries a command.
	Client *redis.Client

	t       testing.TB
	args    []string
	process *os.Process
	exited  chan struct{}
}

// Start runs the newest build. See [Build.Start].
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	return Newest(t).Start(t, args...)
}

// Start runs a server with DEBUG allowed and automatic snapshots off. The args
// are further command-line settings, such as "--maxmemory", "4mb".
func (b Build) Start(t testing.TB, args ...string) *Server {
	t.Helper()
	base := []string{"--save", ""}
	if b.AtLeast(7, 0) {
		base = append(base, "--enable-debug-command", "local")
	}
	server, err := b.Launch(t, t.TempDir(), append(base, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

// Launch runs a server in dir with no settings but args, which may begin with a
// configuration file, and its port and loopback address. If the server refuses
// to start, the error holds its log.
func (b Build) Launch(t testing.TB, dir string, args ...string) (*Server, error) {
	t.Helper()
	s := &Server{Build: b, Dir: dir, t: t, args: args}
	t.Cleanup(s.Kill)
	for attempt := 1; ; attempt++ {
		s.Port = FreePort(t)
		s.Addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port))
		err := s.run()
		if errors.Is(err, errPortTaken) && attempt < 10 {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.Client = redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: 2, MaxRetries: -1, DisableIdentity: true, ReadTimeout: startTimeout})
		t.Cleanup(func() { _ = s.Client.Close() })
		return s, nil
	}
}

// FreePort returns a loopback port that was free a moment ago. It and the
// cluster bus port 10000 above it lie below the range of outgoing connections.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 12000 + rand.IntN(10000)
		addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
		// Holding the UDP port keeps other tests, in any process, off the TCP port
		// while its server is down for a restart.
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", addr); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no free port on loopback")
	return 0
}

var errPortTaken = errors.New("another process took the server's port")

func (s *Server) run() error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(s.Build.Path, append(slices.Clone(s.args), "--port", strconv.Itoa(s.Port), "--bind", "127.0.0.1")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // tests kill servers, and a failed start is told by the log
		close(exited)
	}()
	return s.awaitReady()
}

// awaitReady watches the log, not the port: that also works with TLS and
// passwords, and never mistakes another test's server for this one.
func (s *Server) awaitReady() error {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		select {
		case <-s.exited:
			if log := s.Log(); !bytes.Contains(log, []byte("Address already in use")) {
				return fmt.Errorf("%s did not start:\n%s", s.Build, log)
			}
			return errPortTaken
		case <-time.After(2 * time.Millisecond):
		}
		if log := s.Log(); bytes.Contains(log, []byte("eady to accept connections")) || bytes.Contains(log, []byte("Sentinel ID is")) {
			return nil
		}
	}
	return fmt.Errorf("%s was not ready after %v:\n%s", s.Build, startTimeout, s.Log())
}

func (s *Server) logPath() string { return filepath.Join(s.Dir, "server.log") }

// Log returns what the server has printed since its last start.
func (s *Server) Log() []byte {
	log, err := os.ReadFile(s.logPath())
	if err != nil {
		return []byte(err.Error())
	}
	return log
}

// Signal sends sig to the server's process.
func (s *Server) Signal(sig os.Signal) {
	s.t.Helper()
	if err := s.process.Signal(sig); err != nil {
		s.t.Fatal(err)
	}
}

// Exited is closed when the current process has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Kill ends the server at once, as a crash would, and waits for it to go.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // it may be gone already
		<-s.exited
	}
}

// Restart kills the server if it still runs, and starts it again on the same
// port and files, with args added to its settings.
func (s *Server) Restart(args ...string) {
	s.t.Helper()
	s.Kill()
	s.args = append(slices.Clone(s.args), args...)
	if err := s.run(); err != nil {
		s.t.Fatal(err)
	}
}

// Do runs a command and fails the test on any error but a nil reply.
func (s *Server) Do(args ...any) *redis.Cmd {
	s.t.Helper()
	cmd := s.Client.Do(context.Background(), args...)
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.Nil) {
		s.t.Fatalf("%s: %v: %v", s.Build, args[0], err)
	}
	return cmd
}

// Save writes a snapshot and returns its path.
func (s *Server) Save() string {
	s.t.Helper()
	s.Do("SAVE")
	return filepath.Join(s.Dir, "dump.rdb")
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
