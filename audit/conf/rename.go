package conf

import (
	"fmt"
	"strings"

	"redisops/internal/serverinfo"
)

func (p *parser) rename(args []string) *objection {
	if len(args) != 2 {
		return wrongCount(`a command and its new name, or "" to remove it`)
	}
	old, replacement := strings.ToLower(args[0]), strings.ToLower(args[1])
	_, original := p.release.commands[old]
	switch {
	case strings.Contains(old, "|"):
		return &objection{"cannot rename a subcommand", "Deny it with an ACL rule such as -config|set."}
	case p.isRenamedAway(old):
		return &objection{"names a command that an earlier line has renamed", "Remove one of the two lines."}
	case !p.hasCommand(old):
		// A module's commands do not exist yet while the file is read.
		p.addDoubt(doubt{message: fmt.Sprintf("rename-command names a command that %s does not have.", p.release),
			fix: "Correct the name or remove the line."})
		return nil
	}
	p.renamed[old] = false
	curly := replacement != "" && strings.Trim(replacement, "“”‘’") == ""
	if original {
		p.node.Renames = append(p.node.Renames, serverinfo.Rename{Command: old, Removed: replacement == "", CurlyQuotes: curly, Place: p.place})
	}
	if p.hasCommand(replacement) {
		return &objection{"gives a name that another command has", "Choose another name."}
	}
	if replacement != "" {
		p.renamed[replacement] = true
	}
	return nil
}

func (p *parser) hasCommand(name string) bool {
	if exists, changed := p.renamed[name]; changed {
		return exists
	}
	_, exists := p.release.commands[name]
	return exists && name[0] != '@'
}

func (p *parser) isRenamedAway(name string) bool {
	exists, changed := p.renamed[name]
	return changed && !exists
}
