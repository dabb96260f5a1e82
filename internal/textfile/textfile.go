// Package textfile reads text as editors and shells save it.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark and decodes the UTF-16 that it announces.
// Text without one passes unchanged, so key names keep their raw bytes.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
