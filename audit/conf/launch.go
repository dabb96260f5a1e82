package conf

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"redisops/audit/conf/manifest"
	"redisops/internal/serverinfo"
)

// launch is how a container starts its server.
type launch struct {
	role role
	// program is redis-server or valkey-server, and arguments are what follows it.
	program   string
	arguments []manifest.Word
	// unknown is why the arguments cannot be told; empty if they can.
	unknown string
	// scripted says that commands run first which may write files or change the directory.
	scripted bool
	// entrypoint says that the image's own entry point runs.
	entrypoint bool
	// unexpanded has the places of variables that are meant for a shell, where there is none.
	unexpanded []serverinfo.Place
	// command is the key that has the last argument, nil if there is none; script is
	// the word of it that a shell reads, if one does.
	command *manifest.Command
	script  *manifest.Word
}

type role uint8

const (
	noServer role = iota
	dataServer
	sentinel
	// tool is a container that runs a client, or nothing.
	tool
)

var (
	serverProgram  = regexp.MustCompile(`^(redis|valkey)-server$`)
	mentionsServer = regexp.MustCompile(`\b(redis|valkey)-server($|[\s"';])`)
	mentionsWatch  = regexp.MustCompile(`\b(redis|valkey)-sentinel\b|--sentinel\b|sentinel\.sh\b`)
	mentionsTool   = regexp.MustCompile(`\b(redis|valkey)-(cli|benchmark|check-aof|check-rdb|trib)\b`)
	shellOption    = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	leftVariable   = regexp.MustCompile(`\$\{[^{}]*\}|^\$[A-Z_]+$`)
)

func launchOf(c *manifest.Container, img image) launch {
	l := launch{entrypoint: c.Entrypoint == nil, program: "redis-server"}
	if img.valkey {
		l.program = "valkey-server"
	}
	var words []manifest.Word
	for _, command := range []*manifest.Command{c.Entrypoint, c.Command} {
		if command != nil && len(command.Words) > 0 {
			words, l.command = append(words, command.Words...), command
		}
	}
	var whole strings.Builder
	for _, word := range words {
		whole.WriteString(word.Text + " ")
	}
	switch text := whole.String(); {
	case mentionsWatch.MatchString(text):
		l.role = sentinel
	case l.follow(c, img, words):
		l.role = dataServer
	case !mentionsServer.MatchString(text) && mentionsTool.MatchString(text),
		len(words) > 0 && slices.Contains([]string{"sleep", "tail", "true"}, path.Base(words[0].Text)):
		l.role = tool
	case !mentionsServer.MatchString(text) && !img.server:
	case img.official || !l.entrypoint || mentionsServer.MatchString(text):
		l.role, l.unknown = dataServer, "a script starts the server; audit the running server instead"
	default:
		l.role, l.unknown = dataServer, whyUnknown(c)+", so what configures the server is not known; audit the running server instead"
		if strings.Contains(c.Image, manifest.Hole) && c.Compose {
			l.unknown = whyUnknown(c) + "; to fill it in, " + mergeFirst
		}
	}
	if c.BaseUnread != nil {
		l.unknown = fmt.Sprintf("what it extends is missing (%v); %s", c.BaseUnread, mergeFirst)
	}
	return l
}

// follow looks for the server behind the programs that only start another.
func (l *launch) follow(c *manifest.Container, img image, words []manifest.Word) bool {
	usesEntrypoint := l.entrypoint && img.official
	for {
		// The official entry point runs the server unless it is given another program.
		if usesEntrypoint && (len(words) == 0 || strings.HasPrefix(words[0].Text, "-") || strings.HasSuffix(words[0].Text, ".conf")) {
			l.setArguments(c, words)
			return true
		}
		if len(words) == 0 {
			return false
		}
		program := path.Base(words[0].Text)
		words, usesEntrypoint = words[1:], false
		switch {
		case serverProgram.MatchString(program):
			l.program = program
			l.setArguments(c, words)
			return true
		case program == "docker-entrypoint.sh" && img.official:
			usesEntrypoint, l.entrypoint = true, true
		case slices.Contains([]string{"exec", "tini", "dumb-init", "--"}, program):
		case slices.Contains([]string{"gosu", "su-exec"}, program) && len(words) > 0:
			words = words[1:]
		case slices.Contains([]string{"sh", "bash", "ash", "dash"}, program) && l.script == nil:
			words = l.enterShell(c, words)
		default:
			return false
		}
	}
}

func (l *launch) setArguments(c *manifest.Container, words []manifest.Word) {
	l.arguments = slices.Clone(words)
	if l.script != nil {
		return
	}
	// Nothing in the container fills these in. A tool of the deployment may, unless they name the container's own.
	for i, word := range words {
		variable := leftVariable.FindString(word.Text)
		if _, own := c.Env[strings.Trim(variable, "${}")]; variable != "" && (own || c.Compose) {
			l.unexpanded = append(l.unexpanded, placeIn(word.File, word.Line))
		}
		l.arguments[i].Text = leftVariable.ReplaceAllString(word.Text, manifest.Hole)
	}
}

// harmless are the commands that leave a server's files and directory as they are.
var harmless = []string{"chmod", "chown", "echo", "mkdir", "set", "sleep", "sysctl", "ulimit", "umask"}

// enterShell returns the last command of `sh -c SCRIPT`; nil unless that is sure to
// be the one that starts the server.
func (l *launch) enterShell(c *manifest.Container, words []manifest.Word) []manifest.Word {
	i := slices.IndexFunc(words, func(word manifest.Word) bool { return shellOption.MatchString(word.Text) })
	if i < 0 || i != len(words)-2 || len(mentionsServer.FindAllString(words[i+1].Text, 2)) > 1 {
		return nil
	}
	l.script = &words[i+1]
	commands, ok := c.Script(*l.script)
	if !ok || len(commands) == 0 {
		return nil
	}
	last := commands[len(commands)-1]
	if slices.ContainsFunc(last, manifest.IsOperator) {
		return nil
	}
	l.scripted = slices.ContainsFunc(commands[:len(commands)-1], func(command []manifest.Word) bool {
		tunesKernel := strings.HasPrefix(command[len(command)-1].Text, "/sys/") || strings.HasPrefix(command[len(command)-1].Text, "/proc/")
		return !slices.Contains(harmless, command[0].Text) || slices.ContainsFunc(command, manifest.IsOperator) && !tunesKernel
	})
	return last
}

// edit says how to add an argument.
func (l *launch) edit(c *manifest.Container) serverinfo.Edit {
	if l.command == nil {
		return serverinfo.Edit{Form: serverinfo.EditNewCommand, Target: at(placeIn(c.File, c.Line)), Program: l.program}
	}
	edit := serverinfo.Edit{Target: "`" + l.command.Key + "` at " + at(placeIn(l.command.File, l.command.Line)), Quote: `"`}
	if cmp.Or(l.script, &l.command.Words[0]).InDoubleQuotes {
		edit.Quote = `'`
	}
	switch {
	case l.script != nil:
		edit.Form, edit.Target = serverinfo.EditString, "the "+l.program+" command, inside the script of "+edit.Target
	case l.command.Form == manifest.String:
		edit.Form = serverinfo.EditString
	case l.command.Form == manifest.FlowList:
		edit.Form = serverinfo.EditFlowList
	default:
		edit.Form = serverinfo.EditBlockList
	}
	return edit
}
