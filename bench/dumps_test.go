package bench

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/redis/go-redis/v9"

	"redisops/internal/crc64jones"
	"redisops/internal/redistest"
)

// redisBuild returns the installed Redis major.minor.
func redisBuild(b *testing.B, major, minor int) redistest.Build {
	b.Helper()
	builds, err := redistest.Builds()
	if err != nil {
		b.Fatal(err)
	}
	for _, build := range builds {
		if !build.Valkey && build.Version[0] == major && build.Version[1] == minor {
			return build
		}
	}
	b.Fatalf("Redis %d.%d is not installed: run `make servers`", major, minor)
	return redistest.Build{}
}

// benchBuild writes the dumps and is the live server. It is the newest Redis
// whose dumps the peer can read.
func benchBuild(b *testing.B) redistest.Build { return redisBuild(b, 7, 4) }

func dataDir(b *testing.B) string {
	dir := cmp.Or(os.Getenv("REDISOPS_BENCH_DIR"), filepath.Join(redistest.ProjectRoot(), ".bench"))
	must(b, os.MkdirAll(dir, 0o755))
	return dir
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

var warmed = map[string]bool{}

// isCached reports whether an earlier run left the file. It reads that once, so that no timed run waits for the disk.
func isCached(b *testing.B, path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if !warmed[path] {
		_, err = io.Copy(io.Discard, file)
		must(b, err)
		warmed[path] = true
	}
	return true
}

// eachShape makes a part of the benchmark for each shape, so that ONLY=DumpKeys/tiny can choose.
func eachShape(b *testing.B, shapes []shape, run func(*testing.B, shape)) {
	for _, s := range shapes {
		b.Run(s.name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			run(b, s)
		})
	}
}

// dump returns the path of the shape's dump, which a real server writes the first time.
func (s shape) dump(b *testing.B) string {
	path := filepath.Join(dataDir(b), s.name+".rdb")
	if isCached(b, path) {
		return path
	}
	server := benchBuild(b).Start(b, "--dir", dataDir(b), "--dbfilename", s.name+".rdb")
	defer server.Kill()
	f := newFiller(b, server)
	s.fill(f)
	f.flush()
	server.Do("SAVE")
	return path
}

// serve starts a server that has loaded the shape.
func (s shape) serve(b *testing.B, build redistest.Build, args ...string) *redistest.Server {
	dir := b.TempDir()
	must(b, os.Symlink(s.dump(b), filepath.Join(dir, "dump.rdb")))
	server, err := build.Launch(b, dir, append([]string{"--save", ""}, args...)...)
	must(b, err)
	return server
}

// label names the shape with the size of its dump.
func (s shape) label(b *testing.B) string {
	info, err := os.Stat(s.dump(b))
	must(b, err)
	return s.name + " (" + mebibytes(info.Size()) + ")"
}

// tenfold returns a dump with each of the shape's records ten times over, to be
// piped in. A server could not hold it on the benchmark's machine.
func (s shape) tenfold(b *testing.B) func() io.Reader {
	const headerBytes, trailerBytes, endOfFile = 9, 9, 0xff
	data, err := os.ReadFile(s.dump(b))
	must(b, err)
	pieces := [][]byte{data[:headerBytes]}
	for range 10 {
		pieces = append(pieces, data[headerBytes:len(data)-trailerBytes])
	}
	pieces = append(pieces, []byte{endOfFile})
	var checksum uint64
	for _, piece := range pieces {
		checksum = crc64jones.Update(checksum, piece)
	}
	pieces = append(pieces, binary.LittleEndian.AppendUint64(nil, checksum))
	return func() io.Reader {
		readers := make([]io.Reader, len(pieces))
		for i, piece := range pieces {
			readers[i] = bytes.NewReader(piece)
		}
		return io.MultiReader(readers...)
	}
}

// filler pipelines the commands that make a shape.
type filler struct {
	random
	b        *testing.B
	pipeline redis.Pipeliner
}

func newFiller(b *testing.B, server *redistest.Server) *filler {
	return &filler{random: random{rand.New(rand.NewPCG(1, 2))}, b: b, pipeline: server.Client.Pipeline()}
}

func (f *filler) send(args ...any) {
	f.pipeline.Do(f.b.Context(), args...)
	if f.pipeline.Len() == 1000 {
		f.flush()
	}
}

func (f *filler) flush() {
	_, err := f.pipeline.Exec(f.b.Context())
	must(f.b, err)
}

// collection adds length elements to a key, a hundred to a command.
func (f *filler) collection(verb, key string, length int, element func(n int) []any) {
	for first := 0; first < length; first += 100 {
		args := []any{verb, key}
		for n := first; n < min(length, first+100); n++ {
			args = append(args, element(n)...)
		}
		f.send(args...)
	}
}
