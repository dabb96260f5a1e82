package run

import (
	"strconv"
	"strings"
)

// HidePasswords removes from text the credentials of any URL among args. It is
// the last guard: the flag parser and the file system quote what they are given.
func HidePasswords(text string, args []string) string {
	for _, arg := range args {
		quoted := strconv.Quote(arg)
		text = hidePassword(hidePassword(text, quoted[1:len(quoted)-1]), arg)
	}
	return text
}

func hidePassword(text, arg string) string {
	// redis-cli takes a password so, and the flag parser quotes the unknown flag whole.
	if strings.HasPrefix(arg, "-a") && len(arg) > len("-a") {
		return strings.ReplaceAll(text, " in "+arg, " in -a***")
	}
	// Some clients take the password as a parameter, so a pasted URL may have one.
	if before, password, found := strings.Cut(arg, "password="); found && strings.Contains(before, "://") && strings.Contains(before, "?") {
		text, arg = strings.ReplaceAll(text, "password="+password, "password=***"), before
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
