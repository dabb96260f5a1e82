package lazydelete_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/value"
	. "redisops/lazydelete"
	"redisops/lazydelete/restore"
)

func TestBackupRoundTrip(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		server.FillAwkwardValues()
		original, undigested := digests(server), server.Undigested()
		o := newOperator(t, server.Addr)
		request := o.withBackup(matching("*"))
		same(t, "deleted", int64(len(original)), o.delete(request).Keys)
		same(t, "keys", 0, len(digests(server)))

		check := func(what string) {
			same(t, what, original, digests(server))
			if build.AtLeast(7, 0) { // 6.2 tells a TTL only from now, to the millisecond
				same(t, what, undigested, server.Undigested())
			}
		}
		same(t, "restored", int64(len(original)), o.restore(restore.Request{File: request.Backup}).Restored)
		check("restored")
		if build != redistest.Newest(t) {
			return
		}
		same(t, "replaced", int64(len(original)), o.restore(restore.Request{File: request.Backup, Replace: true}).Replaced)
		check("replaced")
		server.Do("FLUSHALL")
		commands, err := os.ReadFile(request.Backup)
		o.must(err)
		server.Pipe(commands)
		check("piped")
	})
}

func TestKeyThatCannotBeSavedStays(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	fill(server, "", 100)
	want := map[string]string{"list": digests(server)["list"]}
	o := newOperator(t, asUser(server, "~*", "-lrange"))
	same(t, "left", []string{"list not-saved"}, reasons(o.delete(o.withBackup(matching("*"))).Left))
	same(t, "keys", want, digests(server))
}

func TestBackupNeverOverwrites(t *testing.T) {
	t.Parallel()
	server, _, o := site(t)
	original := digests(server)
	request := o.withBackup(named("hash"))
	plan := o.plan(request)
	o.must(os.WriteFile(request.Backup, []byte("precious"), 0o600))
	_, err := o.try(plan)
	wantError(t, err, "never overwrites")
	kept, _ := os.ReadFile(request.Backup)
	same(t, "file", "precious", string(kept))
	same(t, "keys", original, digests(server))
}

func TestCutBackupIsRestoredUpToItsLastCheckpoint(t *testing.T) {
	t.Parallel()
	server, _, o := site(t)
	original := digests(server)
	request := o.withBackup(named("hash", "set", "zset"))
	o.delete(request)
	whole, err := os.ReadFile(request.Backup)
	o.must(err)
	afterHash := bytes.Index(whole, []byte("key set"))
	for _, c := range []struct {
		file []byte
		keys []string
	}{
		{nil, nil},
		{whole[:afterHash/2], nil},
		{whole[:afterHash], []string{"hash"}},
		{slices.Concat(whole[:afterHash+200], make([]byte, 300_000)), []string{"hash"}},
		{whole[:len(whole)-1], []string{"hash", "set"}},
		{bytes.Replace(whole, []byte("m77"), []byte("m78"), 1), nil},
	} {
		server.Do("FLUSHALL")
		cut := filepath.Join(t.TempDir(), "cut.resp")
		o.must(os.WriteFile(cut, c.file, 0o600))
		_, err := o.tryRestore(restore.Request{File: cut})
		want := map[string]string{}
		for _, name := range c.keys {
			want[name] = original[name]
		}
		same(t, fmt.Sprint(len(c.file), " bytes: keys"), want, digests(server))
		same(t, fmt.Sprint(len(c.file), " bytes: refused"), c.keys == nil, err != nil)
	}
}

func TestRestoreLeavesExistingKeysAndCountsExpiredOnes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	o := newOperator(t, server.Addr)
	var fields int64
	if server.Build.HasFieldExpiry() {
		fields = 1
	}
	var commands bytes.Buffer
	file := value.NewCommandWriter(&commands, value.CommandOptions{})
	for _, key := range []keyspace.Key{{Name: []byte("taken")}, {Name: []byte("brief"), Expires: true, ExpiresAt: 1000}} {
		key.Type = keyspace.TypeString
		o.must(errors.Join(file.BeginKey(&key), file.Bytes([]byte("old")), file.EndKey()))
	}
	o.must(errors.Join(
		file.BeginKey(&keyspace.Key{Name: []byte("fields"), Type: keyspace.TypeHash}),
		file.Element(&value.Element{Name: []byte("brief"), ExpiresAt: 1000 * fields}),
		file.Element(&value.Element{Name: []byte("lasting")}),
		file.EndKey(), file.Close(),
	))
	request := o.withBackup(Request{})
	o.must(os.WriteFile(request.Backup, commands.Bytes(), 0o600))

	server.Do("SET", "taken", "new")
	done := o.restore(restore.Request{File: request.Backup})
	same(t, "counts", [4]int64{1, 1, 1, fields}, [4]int64{done.Restored, done.Existing, done.Expired, done.ExpiredFields})
	same(t, "left", []string{"taken exists"}, reasons(done.Left))
	same(t, "keys", []any{"new", nil, 2 - fields}, []any{server.Do("GET", "taken").Val(), server.Do("GET", "brief").Val(), server.Do("HLEN", "fields").Val()})

	o.address = asUser(server, "~*", "-eval")
	o.restore(restore.Request{File: request.Backup, Replace: true, KeepExpired: true})
	same(t, "keys", []any{"old", int64(-1), int64(2)}, []any{server.Do("GET", "taken").Val(), server.Do("TTL", "brief").Val(), server.Do("HLEN", "fields").Val()})
}

func TestKeyEvictedWhileBuiltIsNotPutInPlace(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	fillKey(server, "list", "list", 3000)
	request := o.withBackup(named("list"))
	o.delete(request)
	proxy.On("RPUSH", 2, func() redistest.Fault { server.Do("FLUSHALL"); return redistest.Pass })
	done := o.restore(restore.Request{File: request.Backup})
	same(t, "failed", [2]int{1, 0}, [2]int{int(done.Failed), len(digests(server))})
}

func TestMembersAreMergedBack(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		fill(server, "", 600)
		server.Do("ZADD", "zset", "inf", "m7", "-inf", "m17", 1e-300, "m27")
		server.Do("SADD", "emptied", "m7")
		server.Do("PEXPIREAT", "emptied", 4e12)
		if build.HasFieldExpiry() {
			server.Do("HPEXPIREAT", "hash", 4e12, "FIELDS", 2, "m7", "m17")
		}
		original := digests(server)
		for _, address := range []string{server.Addr, asUser(server, "~*", "-eval")} {
			o := newOperator(t, address)
			request := o.withBackup(matching("*"))
			request.Members = "m*7"
			receipt := o.delete(request)
			same(t, "removed and left", [2]int64{181, 0}, [2]int64{*receipt.Elements, receipt.LeftCount})
			done := o.restore(restore.Request{File: request.Backup})
			same(t, "merged and restored", [2]int64{3, 1}, [2]int64{done.Merged, done.Restored})
			same(t, "keys", original, digests(server))

			if build.HasFieldExpiry() {
				server.Do("HPERSIST", "hash", "FIELDS", 1, "m17")
				o.restore(restore.Request{File: request.Backup})
				same(t, "field TTLs", any([]any{int64(4e12), int64(-1)}), server.Do("HPEXPIRETIME", "hash", "FIELDS", 2, "m7", "m17").Val())
				server.Do("HPEXPIREAT", "hash", 4e12, "FIELDS", 1, "m17")
			}
		}
	})
}

func TestMemberWrittenAfterItWasSavedStays(t *testing.T) {
	t.Parallel()
	server, proxy, o := site(t)
	request := o.withBackup(named("hash", "set"))
	request.Members = "m7"
	plan := o.plan(request)
	proxy.On("SSCAN", 1, func() redistest.Fault { server.Do("HSET", "hash", "m7", "new"); return redistest.Pass })
	same(t, "left", []string{"hash written"}, reasons(o.execute(plan).Left))
	same(t, "field", any("new"), server.Do("HGET", "hash", "m7").Val())
}

func TestMemberWrittenJustBeforeItsRemovalStaysWithoutScripts(t *testing.T) {
	t.Parallel()
	server, proxy, _ := site(t)
	o := newOperator(t, strings.Replace(asUser(server, "~*", "-eval"), server.Addr, proxy.Addr, 1))
	request := o.withBackup(named("hash"))
	request.Members = "m[78]"
	plan := o.plan(request)
	proxy.On("HDEL", 1, func() redistest.Fault { server.Do("HSET", "hash", "m7", "new"); return redistest.Pass })
	same(t, "left", []string{"hash written"}, reasons(o.execute(plan).Left))
	same(t, "fields", any([]any{"new", nil}), server.Do("HMGET", "hash", "m7", "m8").Val())
}

func TestRestoreIntoAnotherDatabase(t *testing.T) {
	t.Parallel()
	server, _, o := site(t)
	request := o.withBackup(named("hash"))
	o.delete(request)
	_, err := o.tryRestore(restore.Request{File: request.Backup, IntoDB: new(99)})
	wantError(t, err, "database 99")
	o.restore(restore.Request{File: request.Backup, IntoDB: new(9)})
	if !strings.HasPrefix(server.InfoField("db9"), "keys=1,") || slices.Contains(server.Client.Keys(t.Context(), "*").Val(), "hash") {
		t.Errorf("database 9 has %q", server.InfoField("db9"))
	}
}
