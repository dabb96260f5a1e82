package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"redisops/internal/report"
	"redisops/internal/rule"
)

// outputFlags say where results go, in which formats, and when they fail the run.
type outputFlags struct {
	// formats are those that suit the verb; the first is its default.
	formats []report.Format
	format  string
	paths   []string
	failOn  rule.Severity
	redact  bool
	// name is what reports and metrics call the deployment.
	name string
}

func (f *outputFlags) register(command *cobra.Command, formats ...report.Format) {
	f.formats, f.failOn = formats, rule.Never
	command.Flags().StringVar(&f.format, "format", "", fmt.Sprintf("output `format`: %s (default %s)", f.choices(), formats[0]))
	command.Flags().StringArrayVarP(&f.paths, "output", "o", nil, "write to this `file`, in the format of its extension; repeat for several (- is standard output)")
	if slices.Contains(formats, report.HTML) {
		command.Flags().StringVar(&f.name, "name", "", "call the deployment this in titles and in the metrics' target label (default: its sources)")
	}
}

// documentFormats suit every report; more adds those that suit the verb's.
func documentFormats(more ...report.Format) []report.Format {
	return append([]report.Format{report.Table, report.JSON, report.CSV, report.HTML, report.Markdown}, more...)
}

// findingFormats suit the verbs that judge rules.
func findingFormats() []report.Format {
	return documentFormats(report.Prometheus, report.JUnit, report.SARIF)
}

// registerFailOn adds --fail-on; what says which of the verb's results count.
func (f *outputFlags) registerFailOn(command *cobra.Command, usual rule.Severity, what string) {
	f.failOn = usual
	command.Flags().Var((*severityValue)(&f.failOn), "fail-on", "exit 1 from this severity up: critical, high, medium, low, info or never"+what)
}

func (f *outputFlags) choices() string {
	names := make([]string, len(f.formats))
	for i, format := range f.formats {
		names[i] = string(format)
	}
	return strings.Join(names, ", ")
}

// formatFor chooses the format of one output. With several, extensions decide.
func (f *outputFlags) formatFor(path string) (report.Format, error) {
	format, known := report.FormatOf(path)
	switch {
	case f.format != "" && (!known || len(f.paths) == 1):
		format = report.FormatNamed(f.format)
	case !known:
		format = f.formats[0]
	}
	if format == report.JSON && slices.Contains(f.formats, report.JSONLines) {
		format = report.JSONLines // the JSON of a verb that streams
	}
	if !slices.Contains(f.formats, format) {
		return "", fmt.Errorf("this verb does not write %q: use --format with one of %s", format, f.choices())
	}
	return format, nil
}

// destination is one place that results go to.
type destination struct {
	io.Writer
	format   report.Format
	terminal report.Terminal
	// file is nil for standard output.
	file *outputFile
	path string
}

// outputs are the open destinations of a run.
type outputs struct {
	streams      *streams
	destinations []destination
	failOn       rule.Severity
	redact       bool
	name         string
}

// open creates the outputs before the work starts, so that a bad path costs no
// scan. None may be one of the run's inputs. The caller defers discard.
func (f *outputFlags) open(s *streams, inputs []string) (*outputs, error) {
	o := &outputs{streams: s, failOn: f.failOn, redact: f.redact, name: f.name}
	paths := f.paths
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	for _, path := range paths {
		d, err := f.openDestination(s, path, inputs)
		if err != nil {
			o.discard()
			return nil, err
		}
		o.destinations = append(o.destinations, d)
	}
	return o, nil
}

func (f *outputFlags) openDestination(s *streams, path string, inputs []string) (destination, error) {
	format, err := f.formatFor(path)
	switch {
	case err != nil:
		return destination{}, err
	case path == "":
		return destination{}, errors.New("--output is empty, perhaps from an unset variable: name a file")
	case path == "-" || path == "/dev/stdout":
		return destination{Writer: s.out, format: format, terminal: s.terminal, path: "standard output"}, nil
	case slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, path) }):
		return destination{}, fmt.Errorf("--output %s would replace an input of this run: choose another name", path)
	case strings.HasSuffix(strings.ToLower(path), ".rdb"):
		return destination{}, fmt.Errorf("--output %s is named like a dump, which no verb writes: choose another name", path)
	}
	file, err := createOutputFile(path, format.FileMode())
	return destination{Writer: file, format: format, file: file, path: path}, err
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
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
