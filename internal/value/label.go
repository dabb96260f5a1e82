package value

import "io"

// LabelOf returns the label of a command file, reading only its first record.
// It is empty for an export, which has none, and for any other kind of file.
func LabelOf(file io.Reader) string {
	const firstRecord = 4096
	reader := NewReader(io.LimitReader(file, firstRecord))
	if reader.readFormat() != nil {
		return ""
	}
	return reader.summary.Label
}
