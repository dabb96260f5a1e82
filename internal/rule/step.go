package rule

import "strings"

// Step is one step of a fix: what a person does or checks, then what there is to
// copy. Any part may be empty.
//
// A placeholder in Commands or Lines is two words in angle brackets, such as
// <new password>, so that a server refuses the line until it is filled in.
type Step struct {
	Text string
	// Commands are for redis-cli, or for a shell if they begin with "redisops".
	Commands []string
	// Lines are for the file of settings that Text names.
	Lines []string
}

// In [Finding.Commands], and so in saved reports, all that is not a command is
// written as a comment.
const (
	textMark = "# "
	lineMark = "#   "
)

// Say writes a step's text as an element of [Finding.Commands].
func Say(text string) string { return textMark + text }

// FileLine writes a line for a file of settings as an element of [Finding.Commands].
func FileLine(line string) string { return lineMark + line }

// Steps groups the finding's Commands. Each text begins a step.
func (f *Finding) Steps() []Step {
	var steps []Step
	for _, element := range f.Commands {
		line, isLine := strings.CutPrefix(element, lineMark)
		if text, isText := strings.CutPrefix(element, textMark); isText && !isLine {
			steps = append(steps, Step{Text: text})
			continue
		}
		if len(steps) == 0 {
			steps = append(steps, Step{})
		}
		if last := &steps[len(steps)-1]; isLine {
			last.Lines = append(last.Lines, line)
		} else {
			last.Commands = append(last.Commands, element)
		}
	}
	return steps
}
