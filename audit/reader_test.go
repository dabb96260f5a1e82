package audit_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"redisops/internal/redistest"
	"redisops/internal/rule"
)

const (
	newSecret = "correct-horse"
	// durable ends the name of a directory that stands for a durable volume.
	durable = "-durable"
)

// reader follows a fix as a person does: pastes the commands into redis-cli, edits
// the files, and goes on past every condition.
type reader struct {
	*lab
	// at are the nodes that the steps are for, unless a step names others.
	at []*redistest.Server
	// foundLine says that the last search for a user's line found one.
	foundLine bool
}

func (l *lab) follow(f *rule.Finding) {
	r := &reader{lab: l, at: l.nodes()}
	if len(f.Nodes) > 0 {
		r.at = l.named(strings.Join(f.Nodes, " "))
	}
	for _, step := range f.Steps() {
		r.doByHand(step.Text)
		for _, node := range r.nodesFor(step.Text) {
			r.take(step, node)
		}
	}
}

func (l *lab) named(text string) []*redistest.Server {
	return slices.DeleteFunc(l.nodes(), func(node *redistest.Server) bool { return !strings.Contains(text, node.Addr) })
}

// doByHand takes the steps that are done once, and not in redis-cli.
func (r *reader) doByHand(text string) {
	switch {
	case strings.HasPrefix(text, "Take the next steps on each replica first"):
		r.at = r.nodes()
	case strings.HasPrefix(text, "Take the next steps on 127."):
		r.at = r.named(text)
	case strings.HasPrefix(text, "Choose a password") && strings.HasSuffix(text, "logs in as default."):
		r.defaultPassword = newSecret
	case strings.HasPrefix(text, "Do not go on until nothing logs in as default"):
		r.defaultUnused = true
		r.replica.Do("CONFIG", "SET", "masteruser", "replica")
		r.replica.Do("CONFIG", "SET", "masterauth", secret)
		appendLines(r.t, confPath(r.replica), "masteruser replica", "masterauth "+secret)
	case strings.Contains(text, "a new, empty server"):
		r.startReplica()
	}
	for start, do := range r.staging.byHand {
		if strings.HasPrefix(text, start) {
			do(r.lab)
		}
	}
}

func (r *reader) nodesFor(text string) []*redistest.Server {
	switch {
	case strings.HasPrefix(text, "On every Sentinel"):
		return r.sentinels
	case strings.HasPrefix(text, "On each replica") || strings.Contains(text, "On the new server"):
		return []*redistest.Server{r.replica}
	}
	return r.at
}

func (r *reader) take(step rule.Step, node *redistest.Server) {
	for _, command := range step.Commands {
		filled := r.fillIn(command, node)
		if filled != command && !strings.Contains(r.paste(command, node), "(error)") {
			r.t.Fatalf("%s runs before it is filled in", command)
		}
		if reply := r.paste(filled, node); strings.Contains(reply, "(error)") || strings.Contains(reply, "Invalid argument") {
			r.t.Fatalf("%s: %s", filled, reply)
		}
	}
	if len(step.Lines) > 0 {
		r.edit(step.Text, strings.Split(r.fillIn(strings.Join(step.Lines, "\n"), node), "\n"), node)
	}
	if strings.HasPrefix(step.Text, "Wait until INFO") {
		awaitInfo(r.t, node, step.Text)
	}
	if strings.Contains(step.Text, "then restart") || strings.Contains(step.Text, "takes effect at the next restart") {
		restartCleanly(r.t, node)
		r.settle()
	}
}

var placeholder = regexp.MustCompile(`<[^<>]+>`)

func (r *reader) fillIn(text string, node *redistest.Server) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		switch name {
		case "<new password>":
			return newSecret
		case "<current password>":
			return r.defaultPassword
		case "<user name>":
			return "app"
		case "<chosen size>", "<chosen value>":
			return cmp.Or(r.staging.chosen, "32mb")
		case "<new directory>":
			return node.Dir + durable
		case "<primary host>":
			return "127.0.0.1"
		case "<primary port>":
			return strconv.Itoa(r.Port)
		case "<primary id>":
			return must(r.Do("CLUSTER", "MYID").Text())(r.t)
		}
		r.t.Fatalf("the reader does not know what to write for %s", name)
		return name
	})
}

func (r *reader) paste(command string, node *redistest.Server) string {
	args := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(node.Port), "--no-raw"}
	if !slices.Contains(r.sentinels, node) {
		args = append(args, "--user", "admin", "--pass", secret, "--no-auth-warning")
	}
	cli := exec.CommandContext(r.t.Context(), node.Build.Tool("cli"), args...)
	cli.Stdin = strings.NewReader(command + "\n")
	return string(must(cli.CombinedOutput())(r.t))
}

var (
	linePlace  = regexp.MustCompile(`^Add this to the end of the user's line, (.+):(\d+):$`)
	lineSearch = regexp.MustCompile(`^Find the line "(.+)" in `)
)

// edit writes lines where text says.
func (r *reader) edit(text string, lines []string, node *redistest.Server) {
	// extend adds to the end of the first line of a file that is chosen.
	extend := func(name string, chosen func(number int, line string) bool) bool {
		path := filepath.Join(node.Dir, name)
		old := strings.Split(string(must(os.ReadFile(path))(r.t)), "\n")
		for i, line := range old {
			if chosen(i+1, line) {
				old[i] += " " + lines[0]
				writeFile(r.t, path, old...)
				return true
			}
		}
		return false
	}
	place, search := linePlace.FindStringSubmatch(text), lineSearch.FindStringSubmatch(r.fillIn(text, node))
	switch {
	case place != nil:
		extend(filepath.Base(place[1]), func(number int, _ string) bool { return strconv.Itoa(number) == place[2] })
	case search != nil:
		begins := func(_ int, line string) bool { return strings.HasPrefix(line, search[1]+" ") }
		r.foundLine = extend("redis.conf", begins) || extend("users.conf", begins)
	case strings.HasPrefix(text, "Only if there is no such line"):
		if !r.foundLine {
			appendLines(r.t, filepath.Join(node.Dir, "users.conf"), lines...)
		}
	case strings.Contains(text, "rite this at the end of") && strings.Contains(text, "redis.conf"):
		appendLines(r.t, confPath(node), lines...)
	default:
		r.t.Fatalf("the reader does not know where to write %q: %s", lines, text)
	}
}
