package run

import (
	"slices"
	"strings"

	"redisops/internal/keyspace"
	"redisops/internal/rule"
)

// writeRemedies adds to each finding's steps the runs of redisops that carry out its fix.
func (j *job) writeRemedies() {
	for _, f := range rule.PointersTo(j.report.Result.Findings) {
		for i, remedy := range f.Remedies {
			if i == 0 || remedy.When != f.Remedies[i-1].When {
				f.Commands = append(f.Commands, rule.Say(remedy.When))
			}
			f.Commands = append(f.Commands, j.remedyCommands(&remedy)...)
		}
	}
}

// remedyCommands writes a remedy for each server that was read, or for SERVER if the keys
// came from a dump. None has --yes, so each shows its plan and asks.
func (j *job) remedyCommands(remedy *rule.Remedy) (commands []string) {
	r := j.report
	selection := keyspace.Selection{DB: &remedy.DB}
	if remedy.Key == "" { // the finding counts only the keys that this run selected
		selection = r.Selection
		selection.DB, selection.Pattern, selection.Declared, selection.Expires = &remedy.DB, remedy.Pattern, nil, nil
	}
	words := slices.Concat(selection.Flags(), remedy.Flags)
	switch key := keyspace.ShellWord(remedy.Key); {
	case remedy.Key == "":
		words = append(words, r.Declarations...)
	case strings.HasPrefix(remedy.Key, "-"):
		words = append(words, "--", key)
	default:
		words = slices.Insert(words, 0, key)
	}
	command := func(server ...string) string {
		return strings.Join(slices.Concat([]string{"redisops", remedy.Verb}, server, words), " ")
	}
	for i, source := range j.Sources {
		if IsServer(source) {
			commands = append(commands, command(append([]string{keyspace.ShellWord(r.Target.Sources[i])}, r.Target.Access...)...))
		}
	}
	if commands == nil {
		return []string{command("SERVER")}
	}
	return commands
}
