package serverinfo

import (
	"slices"
	"strconv"
	"strings"
)

// Settings holds a server's configuration by canonical name. A missing name is
// unknown, or does not exist in that version: it never stands for the default.
type Settings map[string]Setting

// Setting is one value and its origin.
type Setting struct {
	// Value is as CONFIG GET prints it: sizes in bytes, enums in lower case, save
	// as one string. A secret is [SecretSet] or empty.
	Value string
	// Place is where a file sets it; zero for a default and on a live server.
	Place Place
	// Default says that a configuration file leaves the setting alone.
	Default bool
	// Guessable says that a secret is one that attackers try first.
	Guessable bool
}

// Place is a line of a file. Line is 0 for the file as a whole.
type Place struct {
	File string
	Line int
}

// SecretSet stands in for the value of any secret that is not empty.
const SecretSet = "(set)"

// Set stores a setting under its canonical name. A secret is reduced to set or
// unset here, so that nothing downstream can print it.
func (s Settings) Set(name string, setting Setting) {
	name = Canonical(name)
	if setting.Value != "" && IsSecret(name) {
		setting.Value, setting.Guessable = SecretSet, slices.Contains(guessablePasswords, setting.Value)
	}
	if name == "replicaof" {
		host, port, _ := strings.Cut(setting.Value, " ")
		setting.Value = strings.TrimSpace(onlyHost(host) + " " + port)
	}
	s[name] = setting
}

// onlyHost hides a URL or a connection string, which may hold a password. A server
// takes one for its primary's host, and looks for that in vain.
func onlyHost(host string) string {
	if strings.ContainsAny(host, "/@=,") {
		return "(not a host name)"
	}
	return host
}

// Whole reports whether there are about as many settings as CONFIG GET * lists.
func (s Settings) Whole() bool { return len(s) >= 100 }

// Int returns a whole-number setting, and whether there is one.
func (s Settings) Int(name string) (int64, bool) {
	n, err := strconv.ParseInt(s[name].Value, 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// IsSecret reports whether a setting, by its canonical name, holds a credential.
// It goes by the name's ending so as to cover modules and newer versions too.
func IsSecret(name string) bool {
	for _, ending := range []string{"pass", "password", "auth", "secret", "token", "masteruser"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

// Canonical returns the one name under which a setting and its aliases are
// kept: that of Redis 7, in lower case. It accepts the aliases of every version.
func Canonical(name string) string {
	name = strings.ToLower(name)
	switch name {
	case "lua-time-limit":
		return "busy-reply-threshold"
	case "primaryauth":
		return "masterauth"
	case "primaryuser":
		return "masteruser"
	case "commandlog-execution-slower-than":
		return "slowlog-log-slower-than"
	case "commandlog-slow-execution-max-len":
		return "slowlog-max-len"
	case "list-max-ziplist-entries", "list-max-ziplist-value":
		return name // retired, and no alias of anything
	}
	return strings.Replace(strings.Replace(name, "slave", "replica", 1), "-ziplist-", "-listpack-", 1)
}
