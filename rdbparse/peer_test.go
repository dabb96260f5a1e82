package rdbparse

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hdt3213/rdb/core"
	"github.com/hdt3213/rdb/model"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
)

// keysOfPeer are the keys as hdt3213/rdb decodes them, in the words of [describe].
func keysOfPeer(dump []byte) (keys []string, err error) {
	err = core.NewDecoder(bytes.NewReader(dump)).Parse(func(object model.RedisObject) bool {
		kind, length, expiry := object.GetType(), int64(object.GetElemCount()), int64(0)
		switch object := object.(type) {
		case *model.StringObject:
			length = int64(len(object.Value))
		case *model.StreamObject:
			length = int64(object.Length)
		case *model.ModuleTypeObject:
			kind, length = object.ModuleType, 0
		}
		if at := object.GetExpiration(); at != nil {
			expiry = at.UnixMilli()
		}
		keys = append(keys, describe(object.GetDBIndex(), []byte(object.GetKey()), kind, length, expiry))
		return true
	})
	return keys, err
}

func describe(db int, name []byte, kind string, length, expiry int64) string {
	return fmt.Sprintf("%d %q %s of %d, expires %d", db, name, kind, length, expiry)
}

func requirePeerAgrees(t *testing.T, dump []byte) {
	t.Helper()
	var ours []string
	for _, k := range scanBytes(dump).whole(t).keys {
		ours = append(ours, describe(k.DB, k.Name, k.TypeName(), k.Length, k.ExpiresAt))
	}
	theirs, err := keysOfPeer(dump)
	if err != nil {
		t.Fatalf("the peer cannot read it: %v", err)
	}
	if diff := cmp.Diff(theirs, ours); diff != "" {
		t.Error(diff)
	}
}

// publicDumps are the test files of the peer's module, and any that
// $REDISOPS_TEST_DUMPS (a list of directories, like $PATH) adds.
func publicDumps(t *testing.T) []string {
	t.Helper()
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/hdt3213/rdb").Output()
	if err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, dir := range append(filepath.SplitList(os.Getenv("REDISOPS_TEST_DUMPS")), filepath.Join(strings.TrimSpace(string(module)), "cases")) {
		found, err := filepath.Glob(filepath.Join(dir, "*.rdb"))
		if err != nil || len(found) == 0 {
			t.Fatalf("no dumps in %s: %v", dir, err)
		}
		paths = append(paths, found...)
	}
	return paths
}

func TestThePeerAgreesOnPublicDumps(t *testing.T) {
	t.Parallel()
	for _, path := range publicDumps(t) {
		t.Run(filepath.Base(path), func(t *testing.T) { requirePeerAgrees(t, readFile(t, path)) })
	}
}

func TestThePeerAgreesOnWhatServersWrite(t *testing.T) {
	t.Parallel()
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		dump := smallDump(t, build)
		const newestForPeer = 12
		if header, _ := parseHeader(dump[:headerBytes]); header.valkey || header.version <= newestForPeer {
			requirePeerAgrees(t, dump)
		} else {
			requirePeerAgrees(t, shopDump(t))
		}
	})
}

// The public dumps have the layouts of servers too old to install. A new server
// converts them, so it can judge the sizes.
func TestSizesOfPublicDumps(t *testing.T) {
	t.Parallel()
	build := redistest.Newest(t)
	server := build.Start(t)
	refused := []string{"stream_listpacks_1.rdb", "zipmap_big_len.rdb"} // by the integrity checks of new servers
	for _, path := range publicDumps(t) {
		dump := readFile(t, path)
		header, _ := parseHeader(dump[:headerBytes])
		const oldFormats = 9
		keys := scanBytes(dump).keys
		loadable := header.version <= oldFormats && len(keys) > 0 && !slices.Contains(refused, filepath.Base(path))
		for _, k := range keys {
			loadable = loadable && !k.Expires && k.DB == 0 && k.Type != keyspace.TypeModule
		}
		if loadable {
			t.Log(filepath.Base(path))
			compareWithLoaded(t, server, writeFile(t, server.Dir, "dump.rdb", dump), Options{Server: new(serverOf(build))})
		}
	}
}
