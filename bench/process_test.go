package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"redisops/internal/redistest"
)

// timerVariable makes this test binary time one process and exit. A child
// inherits the peak memory of the process that starts it, so the large
// benchmark process cannot do that itself.
const timerVariable = "REDISOPS_BENCH_TIMER"

func TestMain(m *testing.M) {
	if os.Getenv(timerVariable) == "" {
		os.Exit(m.Run())
	}
	if err := timeChild(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// timing is what one run of a program took.
type timing struct {
	Wall, CPU time.Duration
	PeakRSS   int64
	Exit      int
	// Slowest is the wall time of the slowest run, in the result of [program.median].
	Slowest time.Duration
}

// timeChild runs args with the output discarded, and prints its timing.
func timeChild(args []string) error {
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stderr = os.Stdin, os.Stderr
	start := time.Now()
	if err := child.Run(); child.ProcessState == nil {
		return err
	}
	state := child.ProcessState
	result := timing{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Exit: state.ExitCode()}
	usage, ok := state.SysUsage().(*syscall.Rusage)
	if !ok {
		return errors.New("this system does not report peak memory")
	}
	if result.PeakRSS = usage.Maxrss; runtime.GOOS != "darwin" {
		result.PeakRSS *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

// program is a command line to time.
type program struct {
	args []string
	// stdin may be nil.
	stdin func() io.Reader
	// exits lists the exit codes other than 0 that mean success.
	exits []int
}

func command(args ...string) program { return program{args: args} }

// redisops is our own command, built from the working tree. It may report findings.
func redisops(b *testing.B, args ...string) program {
	return program{args: append([]string{built(b, "./cmd/redisops", "redisops")}, args...), exits: []int{1}}
}

// peer is the command of hdt3213/rdb, at the version in go.mod.
func peer(b *testing.B, args ...string) program {
	return command(append([]string{built(b, "github.com/hdt3213/rdb", "rdb")}, args...)...)
}

var builtPrograms = map[string]bool{}

func built(b *testing.B, pkg, name string) string {
	path := filepath.Join(redistest.ProjectRoot(), ".bench", "bin", name)
	if !builtPrograms[path] {
		build := exec.Command("go", "build", "-o", path, pkg)
		build.Dir, build.Env = redistest.ProjectRoot(), append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			b.Fatalf("building %s: %v\n%s", pkg, err, out)
		}
		builtPrograms[path] = true
	}
	return path
}

// once runs the program one time.
func (p program) once(b *testing.B) timing {
	b.Helper()
	self, err := os.Executable()
	if err != nil {
		b.Fatal(err)
	}
	var stderr bytes.Buffer
	timer := exec.Command(self, p.args...)
	timer.Env, timer.Stderr = append(os.Environ(), timerVariable+"=1"), &stderr
	if p.stdin != nil {
		timer.Stdin = p.stdin()
	}
	var result timing
	out, err := timer.Output()
	if err == nil {
		err = json.Unmarshal(out, &result)
	}
	if err != nil || result.Exit != 0 && !slices.Contains(p.exits, result.Exit) {
		b.Fatalf("%s: exit %d, %v\n%s", strings.Join(p.args, " "), result.Exit, err, &stderr)
	}
	return result
}

// A program is run medianRuns times, or fewRuns times if one run takes over slowRun:
// a run that long averages out the noise by itself.
const (
	medianRuns = 9
	fewRuns    = 3
	slowRun    = 10 * time.Second
)

var medianTimings = map[string]timing{}

// median is for programs that change nothing; one command line is timed only once.
func (p program) median(b *testing.B) timing {
	b.Helper()
	key := strings.Join(p.args, "\x00")
	if known, ok := medianTimings[key]; ok && p.stdin == nil {
		return known
	}
	runs := []timing{p.once(b)}
	for len(runs) < fewRuns || len(runs) < medianRuns && runs[0].Wall < slowRun {
		runs = append(runs, p.once(b))
	}
	medianTimings[key] = middleOf(runs)
	return medianTimings[key]
}

// middleOf returns the times of the middle run, with the highest peak memory of any.
func middleOf(runs []timing) timing {
	slices.SortFunc(runs, func(x, y timing) int { return cmp.Compare(x.Wall, y.Wall) })
	middle := runs[len(runs)/2]
	for _, run := range runs {
		middle.PeakRSS, middle.Slowest = max(middle.PeakRSS, run.PeakRSS), run.Wall
	}
	return middle
}
