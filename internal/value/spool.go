package value

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// spoolMemory is how many bytes a spool holds before it turns to a file.
const spoolMemory = 2 << 20

// A spool holds output back until its key is known to be whole. Callers append
// to buf directly and call settle now and then.
type spool struct {
	buf []byte
	// dir is where the file goes; empty for the system's temporary folder.
	dir     string
	file    *os.File
	spilled int64
}

func (s *spool) size() int64 { return s.spilled + int64(len(s.buf)) }

// settle moves a full buffer to the file.
func (s *spool) settle() error {
	if len(s.buf) < spoolMemory {
		return nil
	}
	err := s.spill()
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("a large key needs a temporary file in %s: %w", filepath.Dir(failure.Path), failure.Err)
	}
	return err
}

func (s *spool) spill() error {
	if s.file == nil {
		file, err := os.CreateTemp(s.dir, ".redisops-spool-")
		if err != nil {
			return err
		}
		// Without a name, the users' data is gone with the process, however that ends.
		_ = os.Remove(file.Name())
		s.file = file
	}
	n, err := s.file.WriteAt(s.buf, s.spilled)
	s.spilled += int64(n)
	s.buf = s.buf[:0]
	return err
}

// Write lets one spool be drained into another.
func (s *spool) Write(p []byte) (int, error) {
	s.buf = append(s.buf, p...)
	return len(p), s.settle()
}

// drain writes out what is held and empties the spool.
func (s *spool) drain(w io.Writer) error {
	defer s.reset()
	if s.spilled > 0 {
		section := io.NewSectionReader(s.file, 0, s.spilled)
		if _, err := io.CopyBuffer(w, section, make([]byte, 256<<10)); err != nil {
			return err
		}
	}
	_, err := w.Write(s.buf)
	return err
}

func (s *spool) reset() {
	s.buf, s.spilled = s.buf[:0], 0
	if s.file != nil {
		_ = s.file.Close() // its contents are no longer wanted
		_ = os.Remove(s.file.Name())
		s.file = nil
	}
}
