package lazydelete_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

// site is a server with large keys behind a proxy.
func site(t *testing.T) (*redistest.Server, *redistest.Proxy, *operator) {
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	fill(server, "", 500)
	server.Do("EXPIRE", "hash", 1000)
	return server, proxy, newOperator(t, proxy.Addr)
}

// awaitAlone waits until the server has noticed that all other clients are gone.
func awaitAlone(t *testing.T, server *redistest.Server) {
	redistest.Eventually(t, "the run has left", func() bool { return !strings.Contains(fmt.Sprint(server.Do("CLIENT", "LIST").Val()), "name=redisops-") })
}

func TestLostBatchIsReportedAndNeverSentAgain(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server.Addr)
	server.Do("MSET", "a", 1, "b", 2)
	proxy.On("UNLINK", 1, func() redistest.Fault {
		proxy.On("HELLO", 1, func() redistest.Fault { server.Do("SET", "a", "new"); return redistest.Pass })
		return redistest.DropReply
	})
	receipt := newOperator(t, proxy.Addr).delete(named("a", "b"))
	same(t, "left", []string{"a uncertain"}, reasons(receipt.Left))
	same(t, "outcome", []any{"new", int64(1)}, []any{server.Do("GET", "a").Val(), receipt.Keys})
}

func TestResumeSparesKeysThatWereEvidentlyReplaced(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	server.Do("MSET", "string", "old", "other", "old")
	o.interrupt(o.plan(named("hash", "set", "zset", "list", "string", "other")), proxy, "HDEL", 1)
	server.Do("DEL", "set", "zset")
	server.Do("SADD", "set", "new")
	server.Do("MSET", "zset", "new", "string", "written again")
	server.Do("RPUSH", "list", "one more")
	same(t, "left", []string{"set changed", "string changed", "zset changed"}, reasons(o.execute(o.resume(ResumeRequest{})).Left))
	same(t, "keys", 4, len(digests(server)))
}

func TestUnsavedTombstoneIsNeverDrained(t *testing.T) {
	t.Parallel()
	for _, choice := range []string{"abandon with the journal", "abandon", "backup"} {
		t.Run(choice, func(t *testing.T) {
			t.Parallel()
			server, proxy, o := site(t)
			original := digests(server)
			request := o.withBackup(named("set", "hash", "zset"))
			o.cutOff(request, server, proxy, "SSCAN")
			hidden := digests(server)

			elsewhere := newOperator(t, server.Addr)
			receipt := elsewhere.execute(elsewhere.resume(ResumeRequest{}))
			if receipt.LeftCount != 1 || !strings.HasSuffix(reasons(receipt.Left)[0], " unsaved") || receipt.Keys > 0 {
				t.Errorf("receipt %+v", receipt)
			}
			same(t, "a pattern takes no tombstone", 0, elsewhere.plan(matching("*redisops*")).Description.Keys)
			same(t, "without a journal", hidden, digests(server))

			switch choice {
			case "abandon with the journal":
				o.execute(o.resume(ResumeRequest{Abandon: true}))
				files, _ := filepath.Glob(request.Backup + "*")
				same(t, "files that stay", 0, len(files)+len(o.journals()))
			case "abandon":
				same(t, "put back", 1, elsewhere.execute(elsewhere.resume(ResumeRequest{Abandon: true})).PutBack)
			case "backup":
				file := filepath.Join(t.TempDir(), "orphans.resp")
				elsewhere.execute(elsewhere.resume(ResumeRequest{Backup: file}))
				same(t, "keys", 4, len(digests(server)))
				elsewhere.restore(restore.Request{File: file})
			}
			same(t, "in the end", original, digests(server))
		})
	}
}

func TestAbandoningListsWhatWasEvictedWhileHidden(t *testing.T) {
	t.Parallel()
	for key, c := range map[string]struct {
		request        Request
		verb, cutAfter string
	}{"set": {named("set", "hash", "zset"), "delete", "SSCAN"}, "list": {keeping(100, Left, "list"), "trim", "LRANGE"}} {
		server, proxy, o := site(t)
		o.cutOff(o.withBackup(c.request), server, proxy, c.cutAfter)
		server.Do("DEL", server.Client.Keys(t.Context(), keyspace.TombstoneGlob).Val()[0])
		plan := o.resume(ResumeRequest{Verb: c.verb, Abandon: true})
		same(t, "left", []string{key + " lost"}, reasons(o.execute(plan).Left))
		same(t, "reasons for a partial result", 1, len(plan.Gaps))
	}
}

func TestTombstoneStaysIfItsNameIsTaken(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	o.address = strings.Replace(asUser(server, "~*", "-sscan"), server.Addr, proxy.Addr, 1)
	plan := o.plan(o.withBackup(named("set")))
	proxy.On("SSCAN", 1, func() redistest.Fault { server.Do("SET", "set", "new"); return redistest.Pass })
	receipt := o.execute(plan)
	same(t, "left", []string{"set name-taken"}, reasons(receipt.Left))
	same(t, "keys", []any{"new", int64(500)}, []any{server.Do("GET", "set").Val(), server.Do("SCARD", receipt.Left[0].Tombstone).Val()})
}

func TestResumeNeedsTheBackupItWrote(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	request := o.withBackup(named("hash", "set"))
	o.interrupt(o.plan(request), proxy, "HDEL", 1)
	hidden := digests(server)
	o.must(os.Rename(request.Backup, request.Backup+".moved"))
	_, err := o.try(o.resume(ResumeRequest{}))
	wantError(t, err, "has changed (", "nothing more is removed")
	same(t, "keys", hidden, digests(server))

	o.must(os.Rename(request.Backup+".moved", request.Backup))
	same(t, "deleted", 2, o.execute(o.resume(ResumeRequest{})).Keys)
}

func TestTwoRunsAtOnce(t *testing.T) {
	t.Parallel()
	server, proxy, first := site(t)
	sameMachine, elsewhere := newOperator(t, server.Addr), newOperator(t, server.Addr)
	sameMachine.options.JournalDir = first.options.JournalDir
	overlapping := elsewhere.plan(named("hash", "list"))
	held, release, finished := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	proxy.On("HDEL", 1, func() redistest.Fault { close(held); <-release; return redistest.Pass })
	plan := first.plan(named("hash", "set"))
	go func() { _, err := first.try(plan); finished <- err }()
	<-held

	for _, o := range []*operator{sameMachine, elsewhere} {
		if plan := o.resume(ResumeRequest{Abandon: true}); !plan.Empty() || len(plan.Notes) != 1 {
			t.Errorf("plan %+v, notes %q", plan.Description, plan.Notes)
		}
	}
	receipt := elsewhere.execute(overlapping)
	same(t, "deleted and gone", [2]int64{1, 1}, [2]int64{receipt.Keys, receipt.AlreadyGone})
	close(release)
	first.must(<-finished)
	same(t, "keys", 2, len(digests(server)))
}

func TestJournalIsCheckedBeforeItIsObeyed(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	o.interrupt(o.plan(named("hash", "zset")), proxy, "HDEL", 1)
	path := filepath.Join(o.options.JournalDir, o.journals()[0].Name())
	journal, err := os.ReadFile(path)
	o.must(err)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info.Mode(), err)
	}
	for want, edit := range map[string][2]string{"newer redisops": {`"journal":2`, `"journal":3`}, "damaged": {"500 zset\n", "500 list\n"}} {
		o.must(os.WriteFile(path, bytes.Replace(journal, []byte(edit[0]), []byte(edit[1]), 1), 0o600))
		plan := o.resume(ResumeRequest{})
		if !plan.Empty() || len(plan.Gaps) != 1 || !strings.Contains(plan.Gaps[0], want) {
			t.Errorf("plan %+v, gaps %q", plan.Description, plan.Gaps)
		}
	}
	o.must(os.WriteFile(path, append(journal, "\n{\"progress\":{\"do"...), 0o600))
	same(t, "with a torn record", 2, o.execute(o.resume(ResumeRequest{})).Keys)
	same(t, "keys", 3, len(digests(server)))
}

func TestResumeSparesKeysThatALaterRunDeleted(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	server.Do("MSET", "a", 1, "b", 2, "c", 3)
	o.interrupt(o.plan(named("hash", "set", "a", "b", "c")), proxy, "HDEL", 1)
	o.delete(named("set", "a", "b"))
	fillKey(server, "set", "set", 500)
	server.Do("SET", "a", 9)
	same(t, "left", []string{"a uncertain", "set uncertain"}, reasons(o.execute(o.resume(ResumeRequest{})).Left))
	same(t, "keys", []string{"a", "list", "set", "stream", "zset"}, slices.Sorted(maps.Keys(digests(server))))
}
