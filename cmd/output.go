package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"redisops/cmd/internal/render"
	"redisops/cmd/internal/run"
	"redisops/rdbparse"
)

// outputFlags say where results go, and in which formats.
type outputFlags struct {
	// formats are those that suit the verb; the first is its default.
	formats []render.Format
	format  string
	paths   []string
	// appends says that the files are logs, which keep what they hold.
	appends bool
}

func (v *verb) addOutput(formats ...render.Format) {
	f := &v.output
	f.formats = formats
	v.flags.StringVar(&f.format, "format", "", fmt.Sprintf("output `format`: %s (default %s)", f.choices(), formats[0]))
	v.flags.StringArrayVarP(&f.paths, "output", "o", nil,
		"write to this `file`, in the format of its extension; can be repeated (- is standard output)")
	if slices.Contains(formats, render.HTML) {
		v.flags.StringVar(&v.request.Name, "name", "", "the deployment's `name` in titles and metrics (default: its sources)")
	}
}

// documentFormats suit every report; more adds those that suit the verb's.
func documentFormats(more ...render.Format) []render.Format {
	return append([]render.Format{render.Table, render.JSON, render.CSV, render.HTML, render.Markdown}, more...)
}

func (f *outputFlags) choices() string {
	names := make([]string, len(f.formats))
	for i, format := range f.formats {
		names[i] = string(format)
	}
	return strings.Join(names, ", ")
}

// formatFor chooses the format of one output. With several, extensions decide.
func (f *outputFlags) formatFor(path string) (render.Format, error) {
	format, known := render.FormatOf(path)
	switch {
	case f.format != "" && (!known || len(f.paths) == 1):
		format = render.FormatNamed(f.format)
	case !known:
		format = f.formats[0]
	}
	if format == render.JSON && slices.Contains(f.formats, render.JSONLines) {
		format = render.JSONLines // the JSON of a verb that streams
	}
	if !slices.Contains(f.formats, format) {
		return "", fmt.Errorf("this verb does not write %q: use --format with one of %s", format, f.choices())
	}
	return format, nil
}

// foreignExtensions promise a format that no verb writes. Any other unknown one, such as .log, gets the verb's default.
var foreignExtensions = strings.Fields(".sqlite .sqlite3 .db .sql .parquet .xlsx .xls .ods .tsv .yaml .yml .pdf .png .svg .gz .zst .zip")

// destination is one place that results go to.
type destination struct {
	to       io.Writer
	format   render.Format
	terminal render.Terminal
	// file is nil for standard output.
	file *outputFile
	path string
	// isBaseline says that the file is the run's baseline, which only a run that passes replaces.
	isBaseline bool
}

// Write words its errors for the user.
func (d destination) Write(p []byte) (int, error) {
	n, err := d.to.Write(p)
	return n, d.failure(err)
}

// failure explains an error in writing to the destination.
func (d destination) failure(err error) error {
	if err = closedOutput(err); err == nil || errors.Is(err, errOutputClosed) {
		return err
	}
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write %s (%w): free some space or choose another --output", d.path, err)
}

// showsTable reports whether the destination is a table on standard output.
func (d destination) showsTable() bool { return d.file == nil && d.format == render.Table }

func (d destination) isRegularFile() bool { return d.file != nil && d.file.path != "" }

// outputs are the open destinations of a run.
type outputs struct {
	streams      *streams
	destinations []destination
	// settled says that no notice of a failure may take the place of the files.
	settled bool
}

// open creates the outputs. None may be one of the run's inputs. The caller defers discard.
func (f *outputFlags) open(s *streams, inputs []string, q *run.Request) (*outputs, error) {
	o := &outputs{streams: s}
	paths := f.paths
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		d, err := f.openDestination(s, path, inputs, q)
		if err != nil {
			o.discard()
			return nil, err
		}
		o.destinations = append(o.destinations, d)
	}
	return o, nil
}

func (f *outputFlags) openDestination(s *streams, path string, inputs []string, q *run.Request) (destination, error) {
	format, err := f.formatFor(path)
	switch {
	case err != nil:
		return destination{}, err
	case path == "":
		return destination{}, errors.New("--output is empty, perhaps from an unset variable: name a file")
	case path == "-" || path == "/dev/stdout":
		return destination{to: s.out, format: format, terminal: s.terminal, path: "standard output"}, nil
	case slices.ContainsFunc(inputs, func(input string) bool { return replaces(path, input) }):
		return destination{}, replacesInput(path)
	case rdbparse.IsDump(path) && !isDirectory(path):
		return destination{}, fmt.Errorf("--output %s looks like a dump, and redisops never overwrites one: choose another name", path)
	case f.format == "" && slices.Contains(foreignExtensions, strings.ToLower(filepath.Ext(path))):
		return destination{}, fmt.Errorf("--output %s: redisops writes no %s files: choose another extension, or give --format with one of %s",
			path, filepath.Ext(path), f.choices())
	}
	isBaseline := replaces(path, q.Gate.Baseline) || filepath.Clean(path) == filepath.Clean(q.Gate.Baseline)
	if isBaseline && (format != render.JSON || q.Redact) {
		return destination{}, fmt.Errorf("--output %s would replace the baseline, which must be JSON without --redact: choose another name", path)
	}
	create := createOutputFile
	if f.appends {
		create = openLog
	}
	file, err := create(path, format.FileMode())
	return destination{to: file, format: format, file: file, path: path, isBaseline: isBaseline}, err
}

func replacesInput(output string) error {
	return fmt.Errorf("--output %s would replace an input of this run: choose another name", output)
}

// spare fails if an input that came to light during the run is one of the outputs.
func (o *outputs) spare(input string) error {
	for _, d := range o.destinations {
		if d.file != nil && replaces(d.path, input) {
			o.settled = true
			return replacesInput(d.path)
		}
	}
	return nil
}

// discard removes the files that were not committed.
func (o *outputs) discard() {
	for _, d := range o.destinations {
		if d.file != nil {
			d.file.discard()
		}
	}
}

// usesStdout reports whether any result goes to standard output.
func (o *outputs) usesStdout() bool {
	return slices.ContainsFunc(o.destinations, func(d destination) bool { return d.file == nil })
}
