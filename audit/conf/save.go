package conf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/serverinfo"
)

// schedule collects the save lines. They add up, except that some clear the list
// first, and which ones do depends on the version and on includes:
//
//   - On 6.2, the first save line of each file.
//   - On 7+, the first save line of all, and every one that follows the end of an
//     included file, until another include begins.
type schedule struct {
	rules []string
	// written holds the places of the lines whose rules are in the list.
	written []serverinfo.Place
	// begun says that a save line was met: on 6.2, in the current file.
	begun        bool
	afterInclude bool
}

func (p *parser) save(args []string) *objection {
	s := &p.schedule
	off := len(args) == 0 || slices.Equal(args, []string{""})
	rules, objected := p.parseSaveRules(args, off)
	if objected != nil {
		return objected
	}
	switch {
	case off && len(args) > 0:
		s.rules, s.written = nil, nil
	case !s.begun || p.since7 && s.afterInclude:
		p.dropEarlierSaves()
	}
	s.begun = s.begun || !p.since7 || !s.afterInclude
	if len(rules) > 0 {
		s.rules, s.written = append(s.rules, rules...), append(s.written, p.place)
	}
	p.set("save", "") // the value is joined once, at the end
	return nil
}

func (p *parser) parseSaveRules(args []string, off bool) ([]string, *objection) {
	invalid := &objection{"takes pairs of seconds (1 or more) and changes", `Write it like "save 900 1", or save "" for no snapshots.`}
	switch {
	case off:
		return nil, nil
	case !p.since7 && len(args) != 2:
		p.report(serverinfo.ProblemDroppedSave,
			fmt.Sprintf("%s silently drops a save line that has anything but two values, and the default rules with it.", p.release),
			"Write one pair of seconds and changes on each save line, with nothing after it.")
		return nil, nil
	case len(args)%2 != 0:
		return nil, invalid
	}
	rules := make([]string, len(args))
	for i, arg := range args {
		n := leadingInt(arg)
		_, err := strconv.ParseInt(arg, 10, 64)
		if p.since7 && err != nil && arg != "" || n < 0 || n == 0 && i%2 == 0 {
			return nil, invalid
		}
		rules[i] = strconv.FormatInt(n, 10)
	}
	return rules, nil
}

func (p *parser) dropEarlierSaves() {
	s := &p.schedule
	for _, place := range s.written {
		p.reportAt(place, serverinfo.ProblemDroppedSave,
			fmt.Sprintf("This save line is dropped: because of an include, %s clears the list at %s:%d.", p.release, p.place.File, p.place.Line),
			"Keep all save lines together, in a file that includes no other before them.")
	}
	s.rules, s.written = nil, nil
}

// enterFile prepares for an included file and returns what to do at its end.
func (s *schedule) enterFile(since7 bool) (leave func()) {
	if since7 {
		s.afterInclude = false
		return func() { s.afterInclude = true }
	}
	begun := s.begun
	s.begun = false
	return func() { s.begun = begun }
}

func (s *schedule) String() string { return strings.Join(s.rules, " ") }
