package value_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"redisops/internal/keyspace"
	"redisops/internal/redistest"
	"redisops/internal/value"
)

func TestARestoredStringTakesTheMemoryThatItTook(t *testing.T) {
	t.Parallel()
	redistest.EachMainBuild(t, func(t *testing.T, build redistest.Build) {
		server := build.Start(t)
		for _, length := range []int{10, 256 << 10, 300_000, 1_100_000, 9_000_000} {
			text := make([]byte, length)
			_, _ = rand.NewChaCha8([32]byte{}).Read(text)
			var file bytes.Buffer
			writer := value.NewCommandWriter(&file, value.CommandOptions{})
			key := keyspace.Key{Name: []byte("k"), Type: keyspace.TypeString, Expires: true, ExpiresAt: redistest.FarFuture}
			if err := errors.Join(writer.BeginKey(&key), writer.Bytes(text), writer.EndKey(), writer.Close()); err != nil {
				t.Fatal(err)
			}
			server.Do("FLUSHALL")
			server.Do("SET", "o", text)
			want, _ := server.Do("MEMORY", "USAGE", "o").Int()

			reader := value.NewReader(&file)
			reader.SizeStrings = true
			_, err := reader.NextKey()
			for err == nil {
				var command value.Command
				if command, err = reader.NextCommand(); err == nil {
					server.Do(command.AimedAt([]byte("k"))...)
				}
			}
			if _, atEnd := reader.NextKey(); !errors.Is(err, io.EOF) || !errors.Is(atEnd, io.EOF) {
				t.Fatal(err, atEnd)
			}
			got, _ := server.Do("MEMORY", "USAGE", "k").Int()
			if server.Do("GET", "k").Val() != string(text) || got > want+want/10 {
				t.Errorf("a string of %d bytes takes %d instead of %d, or differs", length, got, want)
			}
		}
	})
}
