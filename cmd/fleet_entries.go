package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"redisops/cmd/internal/policy"
	"redisops/cmd/internal/run"
	"redisops/internal/conn"
)

// An entry of a fleet file is a command line of check: its settings are handed to that verb's own flags.
var (
	// notForFleets are the flags that the fleet decides itself, or that need a person.
	notForFleets = []string{"format", "output", "name", "redact", "all", "baseline", "askpass", "sentinel-askpass"}
	// fleetSettings stand for arguments and for the environment.
	fleetSettings = []string{"source", "owner", "policy", "password_env", "password_file", "sentinel_password_env", "sentinel_password_file"}
)

// usualTimeLimit keeps one slow deployment from holding up the next night's run.
const usualTimeLimit = time.Hour

func settingOf(flag string) string { return strings.ReplaceAll(flag, "-", "_") }

// loadFleet returns the file's deployments and the files that they read. It contacts nothing.
func (v *verb) loadFleet(ctx context.Context, path string) (members []run.Member, inputs []string, err error) {
	known := slices.Clone(fleetSettings)
	check, _ := newCheck(v.streams)
	check.flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notForFleets, flag.Name) {
			known = append(known, settingOf(flag.Name))
		}
	})
	deployments, err := policy.LoadFleet(path, known)
	if err != nil {
		return nil, nil, err
	}
	for _, deployment := range deployments {
		e := &entry{Deployment: deployment, dir: filepath.Dir(path)}
		if err := e.read(ctx, v.flags); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		members = append(members, e.member)
		inputs = append(inputs, e.files...)
	}
	return members, inputs, nil
}

// entry is a deployment on its way from the file to a member of the fleet.
type entry struct {
	policy.Deployment
	// dir is the fleet file's.
	dir    string
	check  *verb
	member run.Member
	files  []string
	// passwords are for the servers, and for the sentinels.
	passwords struct{ servers, sentinels string }
	// noPassword says why one of them could not be read.
	noPassword error
}

// read fails on a mistake in the file. What is wrong outside it, such as a missing
// certificate, may be right again tomorrow, and only makes the member unusable.
func (e *entry) read(ctx context.Context, fleetFlags *pflag.FlagSet) error {
	var options *run.CheckOptions
	e.check, options = newCheck(&streams{inIsTerminal: true, quiet: true})
	q, usualPolicy := &e.check.request, "none"
	if beside := filepath.Join(e.dir, policy.DefaultPath); exists(beside) {
		usualPolicy = beside
	}
	e.check.flags.String("policy", usualPolicy, "`file`")
	q.Name, q.TimeLimit = e.Name, usualTimeLimit
	for _, setting := range e.Settings {
		if err := e.apply(setting); err != nil {
			return setting.Mistake(err)
		}
	}
	for _, name := range []string{"fail-on", "policy"} {
		if fleetFlags.Changed(name) {
			_ = e.check.flags.Set(name, fleetFlags.Lookup(name).Value.String()) // it has been parsed once
		}
	}
	if slices.ContainsFunc(q.Sources, run.IsServer) { // a dump needs none
		e.member.Unusable = e.noPassword
	}
	if err := e.complete(ctx, q); err != nil {
		return err
	}
	q.Progress, q.Notify, q.Servers.PasswordCommand.Dir = run.NoProgress, func(string) {}, e.dir
	// REDISCLI_AUTH is one server's password, and must not be offered to all.
	q.Servers.Credentials.Password, q.Servers.Sentinel.Password = e.passwords.servers, e.passwords.sentinels
	q.Servers.LoginAdvice = "check user, and password_env, password_file or password_command, in the fleet file"
	e.member.Request, e.member.Options, e.member.Reword = *q, *options, e.inFileTerms
	return nil
}

var mentionedFlag = regexp.MustCompile(`--[a-z]+(-[a-z]+)*`)

// advisedFlag is a whole command in backticks, which keeps its flags, or a flag and any example of its value.
var advisedFlag = regexp.MustCompile("`[^`]*`|redisops [a-z]+ [^;]*|--([a-z]+(?:-[a-z]+)*)(?: (cache|store|[0-9]+(?:\\.[0-9]+)*[a-z]*)\\b)?")

// inFileTerms names the entry's settings where a message of check advises flags.
func (e *entry) inFileTerms(message string) string {
	message = strings.ReplaceAll(message, "(--all lists ", "(its page lists ")
	return advisedFlag.ReplaceAllStringFunc(message, func(text string) string {
		match := advisedFlag.FindStringSubmatch(text)
		switch flag := e.check.flags.Lookup(match[1]); {
		case flag == nil || slices.Contains(notForFleets, flag.Name):
			return text
		case flag.Value.Type() == "bool":
			return strings.TrimSpace(settingOf(flag.Name) + " = true " + match[2])
		case match[2] != "":
			return fmt.Sprintf("%s = %q", settingOf(flag.Name), match[2])
		default:
			return settingOf(flag.Name)
		}
	})
}

// complete lets the verb finish the request. Its errors name the flag at fault.
func (e *entry) complete(ctx context.Context, q *run.Request) error {
	if q.TimeLimit <= 0 {
		return e.atLine(errors.New(`--time-limit must be above zero, such as "30m"`))
	}
	if _, err := e.check.loadPolicy(); err != nil {
		e.member.Unusable = err
		return nil
	}
	err := e.check.complete(ctx, q)
	if err == nil {
		err = q.CheckSelection()
	}
	if err != nil && isPath(e.check.flags.Lookup(strings.TrimPrefix(mentionedFlag.FindString(err.Error()), "--"))) {
		e.member.Unusable = e.atLine(err)
	} else if err != nil {
		return e.atLine(err)
	}
	return nil
}

// atLine puts an error about flags in the file's terms, with the line of the first that it names.
func (e *entry) atLine(err error) error {
	line, first := e.Line, strings.TrimPrefix(settingOf(mentionedFlag.FindString(err.Error())), "__")
	if setting := e.Find(func(name string) bool { return name == first }); setting != nil {
		line = setting.Line
	}
	return fmt.Errorf("line %d: %s", line, mentionedFlag.ReplaceAllStringFunc(err.Error(), func(flag string) string { return settingOf(flag[2:]) }))
}

// isPath reports whether a flag's help calls its value a file or a folder. Flag may be nil.
func isPath(flag *pflag.Flag) bool {
	if flag == nil {
		return false
	}
	kind, _ := pflag.UnquoteUsage(flag)
	return kind == "file" || kind == "directory" || kind == "folder"
}

func (e *entry) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.dir, path)
}

func (e *entry) apply(setting policy.Setting) error {
	flag := e.check.flags.Lookup(strings.ReplaceAll(setting.Name, "_", "-"))
	takesList := setting.Name == "source" || setting.Name == "server_setting"
	if flag != nil && !takesList {
		_, takesList = flag.Value.(pflag.SliceValue)
	}
	if len(setting.Values) > 1 && !takesList {
		return errors.New("it takes one value, not a list")
	}
	for _, value := range setting.Values {
		var err error
		switch setting.Name {
		case "source":
			err = e.addSource(value)
		case "owner":
			e.member.Owner = value
		case "password_env", "password_file":
			e.passwords.servers = e.fetchPassword(setting)
		case "sentinel_password_env", "sentinel_password_file":
			e.passwords.sentinels = e.fetchPassword(setting)
		default:
			err = e.setFlag(flag, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *entry) setFlag(flag *pflag.Flag, value string) error {
	switch {
	case flag.Name == "proxy" && strings.Contains(value, "@"):
		return errors.New("a proxy's login must not be in the fleet file: use a proxy without a login, such as that of ssh -D")
	case flag.Value.Type() == "bool" && value == "false": // as if it were not there
		return nil
	case isPath(flag) && (flag.Name != "policy" || value != "none"):
		value = e.resolve(value)
		e.files = append(e.files, value)
	}
	switch err := e.check.flags.Set(flag.Name, value); {
	case err == nil:
		return nil
	case flag.Value.Type() == "bool":
		return errors.New("use true or false")
	case flag.Value.Type() == "duration":
		return errors.New(`use a time with its unit, such as "90s" or "30m"`)
	default:
		return errors.Unwrap(err)
	}
}

func (e *entry) addSource(source string) error {
	q, path := &e.check.request, e.resolve(source)
	switch {
	case exists(path):
	case run.HidePasswords(source, []string{source}) != source:
		return fmt.Errorf("%w, and user for a user name", policy.ErrPasswordInFile)
	case source == "-":
		return errors.New("a fleet cannot read standard input: name a file")
	case conn.IsAddress(source):
		q.Sources = append(q.Sources, source)
		_, err := conn.ParseAddress(source)
		return err
	}
	paths := []string{path}
	if matches, _ := filepath.Glob(path); len(matches) > 0 && !exists(path) { // as a shell would; else the check says what is missing
		paths = matches
	}
	q.Sources = append(q.Sources, paths...)
	e.files = append(e.files, paths...)
	return nil
}

// fetchPassword never quotes the setting's value, which may be the password itself by mistake.
func (e *entry) fetchPassword(setting policy.Setting) (password string) {
	var err error
	if strings.HasSuffix(setting.Name, "_file") {
		e.files = append(e.files, e.resolve(setting.Values[0]))
		password, err = readPasswordFile(e.resolve(setting.Values[0]))
	} else {
		password = os.Getenv(setting.Values[0])
		if password == "" {
			err = errors.New("the environment variable that it names is empty or not set: set it for this run")
		}
	}
	if err != nil {
		e.noPassword = fmt.Errorf("the fleet file, %w", setting.Mistake(err))
	}
	return password
}

func readPasswordFile(path string) (password string, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		password, err = conn.ReadPassword(file)
	}
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return "", fmt.Errorf("the file that it names gives no password: %w", err)
	}
	return password, nil
}
