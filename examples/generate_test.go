package examples

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"redisops/internal/crc64jones"
	"redisops/internal/redistest"
)

const shopFile = "shop.rdb"

func TestShopDumpHoldsTheShop(t *testing.T) {
	t.Parallel()
	if os.Getenv("REDISOPS_WRITE_EXAMPLES") != "" {
		writeShop(t)
	}
	dump, err := os.ReadFile(shopFile)
	if err != nil {
		t.Fatal(err)
	}
	redistest.EachBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		if err := fillShop(server.Client); err != nil {
			t.Fatal(err)
		}
		want := server.Do("DEBUG", "DIGEST").Val()
		if err := os.WriteFile(filepath.Join(server.Dir, "dump.rdb"), dump, 0o600); err != nil {
			t.Fatal(err)
		}
		server.Restart()
		if got := server.Do("DEBUG", "DIGEST").Val(); got != want {
			t.Errorf("%s holds other data than its generator makes: run `go generate ./examples`", shopFile)
		}
	})
}

func writeShop(t *testing.T) {
	builds, err := redistest.Builds()
	if err != nil {
		t.Fatal(err)
	}
	oldest := slices.IndexFunc(builds, func(build redistest.Build) bool { return !build.AtLeast(7, 0) })
	if oldest < 0 {
		t.Fatal("writing the example needs Redis 6.2: put it in $REDISOPS_TEST_SERVERS")
	}
	server, began := builds[oldest].Start(t), time.Now()
	if err := fillShop(server.Client); err != nil {
		t.Fatal(err)
	}
	dump, err := os.ReadFile(server.Save())
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(shopFile, moveToShopClock(dump, began, time.Now()), 0o644); err != nil {
		t.Fatal(err)
	}
}

// moveToShopClock replaces the times that a server takes from its own clock,
// which no command can set: those of a stream's deliveries, and the dump's own.
func moveToShopClock(dump []byte, began, ended time.Time) []byte {
	dump = dump[:len(dump)-8] // the checksum
	for at := range len(dump) - 8 {
		if ms := int64(binary.LittleEndian.Uint64(dump[at:])); ms >= began.UnixMilli() && ms <= ended.UnixMilli() {
			binary.LittleEndian.PutUint64(dump[at:], uint64(shopClock.Add(-15*time.Hour).UnixMilli()))
		}
	}
	before, rest, _ := bytes.Cut(dump, []byte("\xfa\x05ctime"))
	_, after, _ := bytes.Cut(rest, []byte("\xfa\x08used-mem"))
	seconds := strconv.FormatInt(shopClock.Unix(), 10)
	dump = slices.Concat(before, []byte("\xfa\x05ctime"), []byte{byte(len(seconds))}, []byte(seconds+"\xfa\x08used-mem"), after)
	return binary.LittleEndian.AppendUint64(dump, crc64jones.Update(0, dump))
}
