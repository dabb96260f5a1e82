package value

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/keyspace"
)

// SavedKey introduces the commands of one key in a command file.
type SavedKey struct {
	Name []byte
	DB   int
	Type keyspace.Type
	// ExpiresAt is in Unix milliseconds, and holds only if Expires is set.
	ExpiresAt int64
	Expires   bool
	Part      Part
	// Kept is, for the end of a list, how many items stayed in it.
	Kept int64
}

// Command is one step in building a key.
type Command struct {
	// Args begins with the command's name in capitals. It is borrowed until the
	// reader's next call.
	Args  [][]byte
	keyAt int
}

// AimedAt returns a copy of the command that acts on the key called name. Its
// arguments are strings, in the form that a client's Do takes.
func (c Command) AimedAt(name []byte) []any {
	args := make([]any, len(c.Args))
	for i, arg := range c.Args {
		if i == c.keyAt {
			arg = name
		}
		args[i] = string(arg)
	}
	return args
}

// Member is an element as a command has it. Its Value is a field's value or a
// score's text, and otherwise empty.
type Member struct{ Name, Value []byte }

// Elements yields what the command adds to a list, set, sorted set or hash.
func (c Command) Elements() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		if len(c.Args) < 2 {
			return
		}
		args := c.Args[2:]
		switch string(c.Args[0]) {
		case "RPUSH", "LPUSH", "SADD":
			for len(args) > 0 && yield(Member{Name: args[0]}) {
				args = args[1:]
			}
		case "HSET", "HSETNX":
			for len(args) > 0 && yield(Member{args[0], args[1]}) {
				args = args[2:]
			}
		case "ZADD":
			args = args[len(args)%2:] // NX
			for len(args) > 0 && yield(Member{args[1], args[0]}) {
				args = args[2:]
			}
		}
	}
}

// FieldExpiry returns the Unix milliseconds at which the command makes a hash
// field expire, if that is what it does.
func (c Command) FieldExpiry() (at int64, ok bool) {
	if string(c.Args[0]) != "HPEXPIREAT" {
		return 0, false
	}
	at, err := strconv.ParseInt(string(c.Args[2]), 10, 64)
	return at, err == nil
}

// Summary describes a whole command file.
type Summary struct {
	Label string
	// Keys counts [SavedKey] records, and Parts those of each kind.
	Keys  int64
	Parts [partCount]int64
	Bytes int64
	// Databases are those that have keys, in rising order.
	Databases []int
	// Partial says that the writer could not save all that it was asked to.
	Partial bool
	// CutOff says that the file has no end. The rest then describes it up to its
	// last checkpoint, and a [Reader] must be given only so many Bytes of it.
	CutOff bool
}

// Verify reads a file to its end. A [Reader] learns of truncation or damage
// only when it gets there, so verify a file before acting on any of it.
func Verify(file io.Reader) (Summary, error) {
	r := NewReader(file)
	if err := r.skipAll(); err != nil && (!errors.Is(err, ErrTruncated) || !r.checked.CutOff) {
		return Summary{}, err
	}
	return r.checked, nil
}

// Reader reads what a [CommandWriter] wrote, and refuses anything else. Do not
// go on after an error.
type Reader struct {
	// SizeStrings makes [Reader.NextCommand] build a long string with SETRANGE, so
	// that it takes no more memory than it did. The pieces' lengths add up to the
	// string's, as those of SET and APPEND do.
	SizeStrings bool
	// sized are the commands that it has yet to hand out.
	sized []Command

	resp respReader
	// unread says that the last command from resp has yet to be handled.
	unread bool
	ended  bool
	key    SavedKey
	inKey  bool
	db     int
	// summary is of all that has been read, and checked of all before the last checksum.
	summary, checked Summary
	databases        map[int]bool
}

// NewReader reads a command file from its start.
func NewReader(file io.Reader) *Reader {
	return &Reader{resp: respReader{in: bufio.NewReaderSize(file, outputBuffer)}, db: -1, databases: map[int]bool{}}
}

func (r *Reader) skipAll() error {
	for {
		if _, err := r.NextKey(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *Reader) advance() error {
	if r.unread {
		r.unread = false
		return nil
	}
	return r.resp.next()
}

// is reports whether the current command has this name and so many words.
func (r *Reader) is(name string, words int) bool {
	return len(r.resp.args) == words && string(r.resp.args[0]) == name
}

// NextKey moves to the next key, past any commands left of the current one. It
// returns io.EOF after a valid end record, or a checkpoint that ends the file.
// The key is borrowed until the next call.
func (r *Reader) NextKey() (*SavedKey, error) {
	if r.resp.offset == 0 && len(r.resp.raw) == 0 {
		if err := r.readFormat(); err != nil {
			return nil, err
		}
	}
	r.sized = nil
	for r.inKey {
		if _, err := r.nextInFile(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	for !r.inKey {
		if r.ended {
			return nil, io.EOF
		}
		if err := r.readFraming(); err != nil {
			return nil, err
		}
	}
	return &r.key, nil
}

var errForeign = errors.New("not a redisops command file: give a file from `redisops delete --backup` or `redisops export --format resp`, " +
	"uncompressed and unedited")

func (r *Reader) readFormat() error {
	err := r.resp.next()
	if errors.Is(err, ErrDamaged) || err == nil && !r.is("ECHO", 2) {
		return errForeign
	}
	if err != nil {
		return err
	}
	number, ours := strings.CutPrefix(string(r.resp.args[1]), markFormat)
	number, r.summary.Label, _ = strings.Cut(number, " ")
	version, err := strconv.Atoi(number)
	if !ours || err != nil || version < 1 {
		return errForeign
	}
	if version > formatVersion {
		return fmt.Errorf("the file has format version %d, and this redisops reads up to %d: use a newer redisops", version, formatVersion)
	}
	return nil
}

func (r *Reader) readFraming() error {
	if err := r.advance(); err != nil {
		return err
	}
	text := r.resp.args[1]
	if r.is("SELECT", 2) {
		db, err := strconv.ParseUint(string(text), 10, 31)
		if err != nil {
			return r.resp.damaged("an impossible database")
		}
		r.db = int(db)
		return nil
	}
	if !r.is("ECHO", 2) {
		return r.unexpected()
	}
	word, rest, _ := bytes.Cut(text, []byte(" "))
	if string(word) == markSynced || string(word) == markEnd {
		return r.checkSum(string(word), string(text))
	}
	if part := slices.Index(partMarks[:], string(word)); part >= 0 {
		return r.openKey(Part(part), rest)
	}
	return r.unexpected()
}

func (r *Reader) unexpected() error {
	return r.resp.damaged("a command that redisops does not write there (%.20q)", r.resp.args[0])
}

// checkSum reads a checkpoint or the end record.
func (r *Reader) checkSum(word, text string) error {
	text, partial := strings.CutSuffix(text, markPartial)
	if text != countingMark(word, r.summary.Keys, r.resp.crc) {
		return r.resp.damaged("a checksum mismatch")
	}
	_, err := r.resp.in.Peek(1)
	if err == nil && word == markEnd {
		return r.resp.damaged("more data after the end record")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r.ended = err != nil
	r.checked = r.summary
	r.checked.Partial, r.checked.CutOff = partial, word == markSynced
	r.checked.Bytes, _ = r.resp.after()
	r.checked.Databases = slices.Sorted(maps.Keys(r.databases))
	return nil
}

// openKey reads up to a key's first building command, which tells its name.
func (r *Reader) openKey(part Part, description []byte) error {
	typeName, expiry, expires := bytes.Cut(description, []byte(" "))
	r.key = SavedKey{Name: r.key.Name[:0], DB: r.db, Type: keyspace.TypeOf(string(typeName)), Part: part}
	var err error
	if part.IsListEnd() {
		var kept []byte
		kept, expiry, expires = bytes.Cut(expiry, []byte(" "))
		r.key.Kept, err = strconv.ParseInt(string(kept), 10, 64)
	}
	if expires && err == nil {
		r.key.Expires = true
		r.key.ExpiresAt, err = strconv.ParseInt(string(expiry), 10, 64)
	}
	if err != nil || r.db < 0 || r.key.Type.String() != string(typeName) {
		return r.resp.damaged("a malformed key mark")
	}
	if err := r.resp.next(); err != nil {
		return err
	}
	if part != Whole || r.key.Type == keyspace.TypeString {
		r.key.Name = append(r.key.Name, r.resp.args[1]...)
	} else {
		if !r.is("UNLINK", 2) {
			return r.unexpected()
		}
		r.key.Name = append(r.key.Name, r.resp.args[1]...)
		if err := r.resp.next(); err != nil {
			return err
		}
	}
	if _, err := r.command(); err != nil {
		return err
	}
	r.inKey, r.unread, r.databases[r.db] = true, true, true
	r.summary.Keys++
	r.summary.Parts[part]++
	return nil
}

// NextCommand returns the current key's next command, or io.EOF after its last.
//
// The commands assume that the key does not exist, if the record is of all of it. They
// leave out the key's own expiry, which [SavedKey] gives, and the UNLINK that
// the file has for `redis-cli --pipe`.
func (r *Reader) NextCommand() (Command, error) {
	if len(r.sized) == 0 {
		command, err := r.nextInFile()
		if err != nil || !r.SizeStrings || string(command.Args[0]) != "SET" || len(command.Args[2]) < chunkBytes {
			return command, err
		}
		if r.sized, err = r.sizeString(command); err != nil {
			return Command{}, err
		}
	}
	command := r.sized[0]
	r.sized = r.sized[1:]
	return command, nil
}

func (r *Reader) nextInFile() (Command, error) {
	if !r.inKey {
		return Command{}, io.EOF
	}
	if err := r.advance(); err != nil {
		return Command{}, err
	}
	switch args := r.resp.args; {
	case r.key.Expires && r.key.Part == Whole:
		if !r.is("PEXPIREAT", 3) {
			break
		}
		if !bytes.Equal(args[1], r.key.Name) || string(args[2]) != strconv.FormatInt(r.key.ExpiresAt, 10) {
			return Command{}, r.unexpected()
		}
		r.inKey = false
		return Command{}, io.EOF
	case r.is("ECHO", 2), r.is("SELECT", 2):
		r.inKey, r.unread = false, true
		return Command{}, io.EOF
	}
	return r.command()
}

func (r *Reader) command() (Command, error) {
	for _, form := range r.key.forms() {
		if at := form.match(r.resp.args); at > 0 && bytes.Equal(r.resp.args[at], r.key.Name) {
			return Command{Args: r.resp.args, keyAt: at}, nil
		}
	}
	return Command{}, r.unexpected()
}
