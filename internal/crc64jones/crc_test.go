package crc64jones

import (
	"math/rand/v2"
	"testing"
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return data
}

func TestCheckValue(t *testing.T) {
	t.Parallel()
	if got := Update(0, []byte("123456789")); got != 0xE9C6D914C4B8D9CA {
		t.Errorf("got %#x", got)
	}
}

// checkAgainstTable tries every length up to several windows, at every alignment.
func checkAgainstTable(t *testing.T, shortest int, update func(uint64, []byte) uint64) {
	t.Helper()
	data := randomBytes(1 << 20)
	for length := shortest; length < 1500; length++ {
		part, start := data[length%64:][:length], uint64(length)*0x9e3779b97f4a7c15
		if got, want := update(start, part), updateByTable(start, part); got != want {
			t.Fatalf("%d bytes: got %#x, want %#x", length, got, want)
		}
	}
	if got, want := update(0, data), updateByTable(0, data); got != want {
		t.Fatalf("1 MiB: got %#x, want %#x", got, want)
	}
}

func TestUpdateAgreesWithStandardLibrary(t *testing.T) {
	t.Parallel()
	checkAgainstTable(t, 0, Update)
}

func BenchmarkUpdate(b *testing.B) {
	data := randomBytes(256 << 10)
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		Update(0, data)
	}
}
