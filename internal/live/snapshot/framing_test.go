package snapshot

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

const testMark = "0123456789abcdef0123456789abcdef01234567"

// pieces gives its data a few bytes at a time. Like a server that keeps the connection open, it then gives no io.EOF unless it is closed.
type pieces struct {
	data   []byte
	size   int
	closed bool
}

var errWouldWait = errors.New("read past the end of an open connection")

func (p *pieces) Read(into []byte) (int, error) {
	if len(p.data) == 0 && p.closed {
		return 0, io.EOF
	} else if len(p.data) == 0 {
		return 0, errWouldWait
	}
	n := copy(into, p.data[:min(p.size, len(p.data))])
	p.data = p.data[n:]
	return n, nil
}

func readAnswer(answer io.Reader) ([]byte, error) {
	dump, err := openPayload(answer)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(dump)
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte("REDIS0012\xff12345678"), uint16(1), uint16(30))
	f.Add([]byte(testMark[:39]+testMark[1:]+"\r\n"), uint16(40), uint16(100))
	f.Add(bytes.Repeat([]byte("x"), socketBytes+markBytes), uint16(65535), uint16(65535))
	for _, answer := range []string{"", "\n\n-ERR no\r\n", "$-1\r\n", "$\r\n", "$EOF:short\r\n", "+OK\r\n", "$99999999999999999999\r\n", "$3\r\nabc"} {
		f.Add([]byte(answer), uint16(2), uint16(0))
	}
	f.Fuzz(func(t *testing.T, dump []byte, size, cut uint16) {
		in := func(data []byte, closed bool) io.Reader { return &pieces{data, int(size) + 1, closed} }
		if got, _ := readAnswer(in(dump, true)); !bytes.Contains(dump, got) {
			t.Fatalf("%q was not in the answer", got)
		}
		answers := [][]byte{fmt.Appendf(nil, "\n$%d\r\n%s", len(dump), dump)}
		if strings.Index(string(dump)+testMark, testMark) == len(dump) {
			answers = append(answers, fmt.Appendf(nil, "\n\n$EOF:%s\r\n%s%[1]s", testMark, dump))
		}
		for _, answer := range answers {
			if got, err := readAnswer(in(answer, false)); err != nil || !bytes.Equal(got, dump) {
				t.Fatalf("%q gave %q, %v", answer, got, err)
			}
			short := answer[:int(cut)%len(answer)]
			if got, err := readAnswer(in(short, true)); !errors.Is(err, errClosed) || !bytes.HasPrefix(dump, got) {
				t.Fatalf("%q, which is cut short, gave %q, %v", short, got, err)
			}
		}
	})
}

func TestAnswersThatAreNoDump(t *testing.T) {
	for answer, want := range map[string]string{
		"\n-NOMASTERLINK no link\r\n":     `answered SYNC with "NOMASTERLINK no link"`,
		"-ERR unknown command 'SYNC'\r\n": "like most managed services",
		"$EOF:short\r\n":                  "not a dump",
		"HTTP/1.1 400 Bad Request\r\n":    "not a dump",
		"\n\n":                            "closed the connection",
	} {
		if _, err := readAnswer(strings.NewReader(answer)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", answer, err, want)
		}
	}
}
