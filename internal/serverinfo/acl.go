package serverinfo

import (
	"slices"
	"strings"
)

// User is an ACL user, without its passwords.
type User struct {
	Name    string
	Enabled bool
	// NoPass says that any password, or none, is accepted.
	NoPass bool
	// Place is the user's line; zero on a live server, and for a default user
	// that no line defines.
	Place Place
	// InArguments says that the line is a part of a container's command.
	InArguments bool
	// Implicit marks a default user that no line defines.
	Implicit bool
	// SomeDatabases says that Valkey's rules keep the user out of a database.
	SomeDatabases bool
	// keys holds the user's key patterns, with their "~" or "%".
	keys []string
	// grants holds the command rules of the user, then those of each selector.
	grants [][]string
	// guessable has a bit for each of guessablePasswords that the user has.
	guessable uint8
}

// DefaultUser is the user that a server has when no line defines "default".
func DefaultUser(requirepass Setting) User {
	user := User{Name: "default", Enabled: true, NoPass: requirepass.Value == "", Implicit: true}
	user.keys, user.grants = []string{"~*"}, [][]string{{"+@all"}}
	if requirepass.Guessable {
		user.guessable = 1 // which one does not matter, as no rule follows
	}
	return user
}

// NewUser applies rules from left to right to a blank user, as a "user" line and
// ACL LIST give them. A selector may be one word or span several.
func NewUser(name string, rules []string) User {
	user := User{Name: name, grants: make([][]string, 1)}
	for i := 0; i < len(rules); i++ {
		if !strings.HasPrefix(rules[i], "(") {
			user.notePassword(rules[i])
			user.noteKeys(rules[i])
			user.apply(strings.ToLower(rules[i]))
			continue
		}
		first := i
		for i < len(rules)-1 && !strings.HasSuffix(rules[i], ")") {
			i++
		}
		var selector []string
		for word := range strings.FieldsSeq(strings.Trim(strings.Join(rules[first:i+1], " "), "()")) {
			if isKeyPattern(word) || strings.EqualFold(word, "allkeys") {
				user.noteKeys(word)
			}
			selector = appendGrant(selector, strings.ToLower(word))
		}
		user.grants = append(user.grants, selector)
	}
	return user
}

func (u *User) apply(rule string) {
	switch {
	case rule == "on" || rule == "off":
		u.Enabled = rule == "on"
	case rule == "nopass":
		u.NoPass, u.guessable = true, 0
	case rule == "resetpass":
		u.NoPass, u.guessable = false, 0
	case strings.HasPrefix(rule, ">") || strings.HasPrefix(rule, "#"):
		u.NoPass = false
	case rule == "reset":
		*u = User{Name: u.Name, grants: make([][]string, 1)}
	case rule == "clearselectors":
		u.grants = u.grants[:1]
	default:
		u.grants[0] = appendGrant(u.grants[0], rule)
	}
}

func isKeyPattern(rule string) bool {
	return strings.HasPrefix(rule, "~") || strings.HasPrefix(rule, "%")
}

// noteKeys follows the rules that say which keys the user may write.
func (u *User) noteKeys(rule string) {
	switch lower := strings.ToLower(rule); {
	case lower == "allkeys" || lower == "%rw~*":
		u.keys = append(u.keys, "~*")
	case lower == "resetkeys":
		u.keys = nil
	case isKeyPattern(rule) && !strings.HasPrefix(lower, "%r~"):
		u.keys = append(u.keys, rule)
	case lower == "alldbs" || lower == "resetdbs" || strings.HasPrefix(lower, "db="):
		u.SomeDatabases = lower != "alldbs"
	}
}

// ReachesKeysOf reports whether the user is sure to be allowed every key that
// other may write. Patterns are compared as text.
func (u *User) ReachesKeysOf(other *User) bool {
	if u.Name == other.Name {
		return true
	}
	isNew := func(pattern string) bool { return !slices.Contains(u.keys, pattern) }
	return !u.SomeDatabases && (slices.Contains(u.keys, "~*") || !slices.ContainsFunc(other.keys, isNew))
}

// appendGrant keeps rule only if it is about commands.
func appendGrant(grants []string, rule string) []string {
	switch {
	case rule == "allcommands":
		return append(grants, "+@all")
	case rule == "nocommands":
		return append(grants, "-@all")
	case strings.HasPrefix(rule, "+") || strings.HasPrefix(rule, "-"):
		return append(grants, rule)
	}
	return grants
}

// MayRun reports whether the user's rules allow a command that is in the given
// categories. Names are in lower case, categories with their "@". It does not
// consider whether the user is enabled, nor which keys it may touch.
func (u *User) MayRun(command string, categories ...string) bool {
	return slices.ContainsFunc(u.grants, func(grants []string) bool {
		allowed := false
		for _, grant := range grants {
			switch subject := grant[1:]; {
			case subject == "@all" || subject == command || slices.Contains(categories, subject):
				allowed = grant[0] == '+'
			case grant[0] == '+' && strings.HasPrefix(subject, command+"|"):
				allowed = true // with one first argument, as in +flushall|async
			}
		}
		return allowed
	})
}

// MayOnly reports whether the user is granted nothing but the given commands.
func (u *User) MayOnly(commands ...string) bool {
	for _, grants := range u.grants {
		for _, grant := range slices.Backward(grants) {
			if grant == "-@all" {
				break
			}
			if grant[0] == '+' && !slices.Contains(commands, grant[1:]) {
				return false
			}
		}
	}
	return true
}
