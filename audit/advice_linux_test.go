package audit_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// A limit on the size of files stands in for a full disk.
func TestAFullDiskUnderTheAOF(t *testing.T) {
	build := redistest.Newest(t)
	// This test is not parallel: a fork elsewhere, while the script is open for
	// writing, would keep it from being run.
	script := writeFile(t, filepath.Join(t.TempDir(), "server"), "#!/bin/sh", "trap '' XFSZ", "exec "+keyspace.ShellWord(build.Path)+` "$@"`)
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatal(err)
	}
	build.Path = script
	limitFiles := func(l *lab, bytes uint64) {
		pid := must(strconv.Atoi(l.InfoField("process_id")))(t)
		var limit unix.Rlimit
		err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &limit)
		if limit.Cur = min(bytes, limit.Max); err == nil {
			err = unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	s := &staging{
		rule: "aof-failing",
		prepare: func(l *lab) {
			limitFiles(l, 100<<10)
			l.fill(200)
			awaitInfo(l.t, l.Server, "aof_last_write_status:err")
		},
		byHand: map[string]func(*lab){"Free space": func(l *lab) { limitFiles(l, unix.RLIM_INFINITY) }},
		harmed: func(l *lab) bool { return l.refuses("MISCONF") },
	}
	s.ignoreAdvice(t, build)
	s.followAdvice(t, build, false)
}
