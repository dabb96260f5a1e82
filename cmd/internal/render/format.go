package render

import (
	"io"
	"io/fs"
	"strings"
)

// Format is the name of an output format, as --format takes it.
type Format string

// The formats. JSONLines and RESP are for streamed output only.
const (
	Table     Format = "table"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	RESP      Format = "resp"

	HTML       Format = "html"
	Markdown   Format = "markdown"
	Prometheus Format = "prometheus"
	// JUnit and SARIF hold findings only.
	JUnit Format = "junit"
	SARIF Format = "sarif"
)

// Terminal describes where output goes. The zero value is a file or a pipe.
type Terminal struct {
	// Width is in columns; 0 means that lines are not wrapped.
	Width  int
	Colour bool
}

type formatTraits struct {
	extensions []string
	write      func(w io.Writer, r *Report, terminal Terminal) error
	// public says that the output holds neither key names nor values.
	public bool
}

var formats = map[Format]formatTraits{
	Table:     {extensions: []string{".txt"}, write: writeText},
	JSON:      {extensions: []string{".json"}, write: writeJSON},
	JSONLines: {extensions: []string{".jsonl", ".ndjson"}, write: writeJSONLine},
	CSV:       {extensions: []string{".csv"}, write: writeCSV},
	RESP:      {extensions: []string{".resp"}},

	HTML:       {extensions: []string{".html", ".htm"}, write: writeHTML},
	Markdown:   {extensions: []string{".md", ".markdown"}, write: writeMarkdown},
	Prometheus: {extensions: []string{".prom"}, write: writePrometheus, public: true},
	JUnit:      {extensions: []string{".xml", ".junit"}, write: writeJUnit},
	SARIF:      {extensions: []string{".sarif", ".sarif.json"}, write: writeSARIF},
}

// FormatOf returns the format that a file name's extension stands for.
func FormatOf(path string) (format Format, ok bool) {
	longest := 0 // so that .sarif.json wins over .json
	for candidate, traits := range formats {
		for _, extension := range traits.extensions {
			if len(extension) > longest && strings.HasSuffix(strings.ToLower(path), extension) {
				format, longest = candidate, len(extension)
			}
		}
	}
	return format, longest > 0
}

// FormatNamed returns the format of a name, which may also be an extension such as md.
func FormatNamed(name string) Format {
	if format, ok := FormatOf("." + name); ok {
		return format
	}
	return Format(strings.ToLower(name))
}

// Write writes r in the format, which must not be one for streamed output only.
func (f Format) Write(w io.Writer, r *Report, terminal Terminal) error {
	return formats[f].write(w, r, terminal)
}

// FileMode keeps files that may hold key names or values private.
func (f Format) FileMode() fs.FileMode {
	if formats[f].public {
		return 0o644
	}
	return 0o600
}
