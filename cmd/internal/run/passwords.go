package run

import (
	"os"
	"regexp"
	"strconv"
	"strings"
)

// HidePasswords removes from text any password among args. It is the last guard:
// the flag parser and the file system quote what they are given.
func HidePasswords(text string, args []string) string {
	for i, arg := range args {
		quoted := strconv.Quote(arg)
		text = hidePassword(hidePassword(text, quoted[1:len(quoted)-1]), arg)
		if i > 0 && asksForPassword.MatchString(args[i-1]+"=") {
			text = hideStrayArgument(text, arg)
		}
	}
	return text
}

var (
	// passwordParameter is how client libraries take one, in a URL or after host:port.
	passwordParameter = regexp.MustCompile(`(?is)[?&,;\s](password|passwd|pass|pwd|auth)\s*=.*`)
	// asksForPassword begins a flag that takes no value, and is easily given the password as one.
	asksForPassword = regexp.MustCompile(`^--(sentinel-)?askpass=`)
)

func hidePassword(text, arg string) string {
	// redis-cli takes a password so, and the flag parser quotes the unknown flag whole.
	if strings.HasPrefix(arg, "-a") && len(arg) > len("-a") {
		return strings.ReplaceAll(text, " in "+arg, " in -a***")
	}
	if flag := asksForPassword.FindString(arg); flag != "" {
		return strings.ReplaceAll(text, `"`+arg[len(flag):]+`"`, `"***"`)
	}
	if parameter := passwordParameter.FindString(arg); parameter != "" {
		name, _, _ := strings.Cut(parameter, "=")
		text, arg = strings.ReplaceAll(text, parameter, name+"=***"), strings.TrimSuffix(arg, parameter)
	}
	at := strings.LastIndexByte(arg, '@')
	if at <= 0 {
		return text
	}
	credentials := arg[:at]
	if _, rest, isURL := strings.Cut(credentials, "://"); isURL {
		credentials = rest
	} else if !strings.Contains(credentials, ":") || !strings.Contains(arg[at:], ":") {
		return text
	}
	return strings.ReplaceAll(text, credentials+"@", "")
}

// hideStrayArgument hides what follows --askpass, where it was taken for a file that is not there.
func hideStrayArgument(text, arg string) string {
	if _, err := os.Stat(arg); err == nil || IsServer(arg) {
		return text
	}
	before, _, found := strings.Cut(text, arg+": no such file")
	if !found {
		return text
	}
	return before + "the argument after --askpass is not a file or a server: that flag takes no value, and asks for the password"
}
