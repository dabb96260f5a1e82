//go:build release

// Package release tests the ways of installing redisops, outside the checkout.
// They build the program several times, so only `make test-release` runs them.
package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"redisops/internal/redistest"
)

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	command := exec.Command(args[0], args[1:]...)
	command.Dir = dir
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func requireText(t *testing.T, what, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%s lacks %q:\n%.2000s", what, want, text)
	}
}

func newestVersion(t *testing.T) string {
	t.Helper()
	heading := regexp.MustCompile(`(?m)^## (\d+\.\d+\.\d+)`).FindStringSubmatch(read(t, redistest.ProjectRoot(), "CHANGELOG.md"))
	if heading == nil {
		t.Fatal("CHANGELOG.md has no version heading")
	}
	return heading[1]
}

func requireMainJob(t *testing.T, program, examples string) {
	t.Helper()
	elsewhere := t.TempDir()
	requireText(t, "--version", run(t, elsewhere, program, "--version"), "redisops version "+newestVersion(t))
	requireText(t, "bigkeys", run(t, elsewhere, program, "bigkeys", filepath.Join(examples, "shop.rdb")), "bigkeys among")
}

func TestInstallFromArchiveAndPackage(t *testing.T) {
	dist := t.TempDir()
	run(t, redistest.ProjectRoot(), "env", "DIST="+dist, "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH, "make", "dist")
	name := fmt.Sprintf("redisops_%s_%s_%s", newestVersion(t), runtime.GOOS, runtime.GOARCH)
	sum := sha256.Sum256([]byte(read(t, dist, name+".tar.gz")))
	requireText(t, "SHA256SUMS", read(t, dist, "SHA256SUMS"), fmt.Sprintf("%x  %s.tar.gz", sum, name))

	run(t, dist, "tar", "-xzf", name+".tar.gz")
	unpacked := filepath.Join(dist, name)
	requireMainJob(t, filepath.Join(unpacked, "redisops"), filepath.Join(unpacked, "examples"))
	requireText(t, "the manual page", read(t, unpacked, "man", "redisops-delete.1"), "resume")
	requireText(t, "the completion", read(t, unpacked, "completions", "redisops.bash"), "complete ")
	requireText(t, "the notices", read(t, unpacked, "THIRD-PARTY-NOTICES.txt"), "==== github.com/redis/go-redis")

	if runtime.GOOS == "linux" {
		run(t, dist, "dpkg-deb", "--extract", fmt.Sprintf("redisops_%s_%s.deb", newestVersion(t), runtime.GOARCH), "root")
		requireMainJob(t, filepath.Join(dist, "root/usr/bin/redisops"), filepath.Join(dist, "root/usr/share/doc/redisops/examples"))
	}
}

func TestInstallFromClone(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "git", "clone", "--quiet", "file://"+redistest.ProjectRoot(), "clone")
	run(t, filepath.Join(dir, "clone"), "make", "install", "PREFIX="+dir)
	requireMainJob(t, filepath.Join(dir, "bin", "redisops"), filepath.Join(dir, "clone", "examples"))
}
