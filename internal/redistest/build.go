// Package redistest starts real servers on loopback for tests and benchmarks.
//
// Start at [Start] for one server of the newest build, or at [EachBuild] for a
// test whose outcome depends on the server's version. [MakeFull] turns a server
// into the usual one of production: full, and being written to.
package redistest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Build is one installed server program.
type Build struct {
	Path   string
	Valkey bool
	// Version is major, minor and patch.
	Version [3]int
}

func (b Build) String() string {
	return fmt.Sprintf("%s-%d.%d.%d", b.product(), b.Version[0], b.Version[1], b.Version[2])
}

func (b Build) product() string {
	if b.Valkey {
		return "valkey"
	}
	return "redis"
}

// AtLeast reports whether the build has the features of Redis major.minor.
// Valkey counts as 7.2, where it branched off.
func (b Build) AtLeast(major, minor int) bool {
	version := b.Version[:2]
	if b.Valkey {
		version = []int{7, 2}
	}
	return slices.Compare(version, []int{major, minor}) >= 0
}

// Tool returns the path of a companion program, such as "cli" or "check-rdb".
func (b Build) Tool(name string) string {
	return filepath.Join(filepath.Dir(b.Path), b.product()+"-"+name)
}

// Builds lists the servers to test against, the newest Redis first: those in
// $REDISOPS_TEST_SERVERS (a list of programs, like $PATH), or else those under
// .tools/servers in the project, or else the redis-server on $PATH.
func Builds() ([]Build, error) { return builds() }

var builds = sync.OnceValues(func() ([]Build, error) {
	paths, err := serverPrograms()
	if err != nil {
		return nil, err
	}
	var found []Build
	for _, path := range paths {
		build, err := identify(path)
		if err != nil {
			return nil, err
		}
		found = append(found, build)
	}
	slices.SortFunc(found, func(a, b Build) int {
		if a.Valkey != b.Valkey {
			return strings.Compare(a.product(), b.product())
		}
		return slices.Compare(b.Version[:], a.Version[:])
	})
	return found, nil
})

func serverPrograms() ([]string, error) {
	if paths := filepath.SplitList(os.Getenv("REDISOPS_TEST_SERVERS")); len(paths) > 0 {
		return paths, nil
	}
	var paths []string
	for _, product := range []string{"redis", "valkey"} {
		matches, err := filepath.Glob(filepath.Join(ProjectRoot(), ".tools", "servers", product+"-*", "bin", product+"-server"))
		if err != nil {
			return nil, err
		}
		paths = append(paths, matches...)
	}
	if len(paths) > 0 {
		return paths, nil
	}
	path, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, errors.New("no redis-server found: run `make test`, which installs one")
	}
	return []string{path}, nil
}

var versionOutput = regexp.MustCompile(`v=(\d+)\.(\d+)\.(\d+)`)

func identify(path string) (Build, error) {
	out, err := exec.Command(path, "--version").Output()
	if err != nil {
		return Build{}, fmt.Errorf("%s --version: %w", path, err)
	}
	match := versionOutput.FindSubmatch(out)
	if match == nil {
		return Build{}, fmt.Errorf("%s --version printed %q, which has no version", path, out)
	}
	build := Build{Path: path, Valkey: strings.HasPrefix(filepath.Base(path), "valkey")}
	for i := range build.Version {
		build.Version[i], _ = strconv.Atoi(string(match[i+1])) // the expression admits only digits
	}
	return build, nil
}

// Newest returns the build that [Start] uses.
func Newest(t testing.TB) Build {
	t.Helper()
	return mustBuilds(t)[0]
}

// EachBuild runs test as a parallel subtest for every build.
func EachBuild(t *testing.T, test func(t *testing.T, build Build)) {
	t.Helper()
	runOn(t, mustBuilds(t), test)
}

// EachMainBuild is [EachBuild] for the newest Redis, the oldest, and the newest
// Valkey: for a test that is too costly for all.
func EachMainBuild(t *testing.T, test func(t *testing.T, build Build)) {
	t.Helper()
	all := mustBuilds(t)
	var chosen []Build
	for i, build := range all {
		newest := i == 0 || all[i-1].Valkey != build.Valkey
		oldestRedis := !build.Valkey && (i == len(all)-1 || all[i+1].Valkey)
		if newest || oldestRedis {
			chosen = append(chosen, build)
		}
	}
	runOn(t, chosen, test)
}

func runOn(t *testing.T, builds []Build, test func(t *testing.T, build Build)) {
	t.Helper()
	for _, build := range builds {
		t.Run(build.String(), func(t *testing.T) {
			t.Parallel()
			test(t, build)
		})
	}
}

func mustBuilds(t testing.TB) []Build {
	t.Helper()
	all, err := Builds()
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// ProjectRoot returns the folder with the project's Makefile, searching upwards
// from the folder that the test process started in.
func ProjectRoot() string { return projectRoot }

var projectRoot = func() string {
	dir, _ := os.Getwd() // on failure the search ends at once, and no server is found there
	for {
		if _, err := os.Stat(filepath.Join(dir, "Makefile")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}()
