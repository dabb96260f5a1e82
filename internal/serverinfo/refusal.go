package serverinfo

import "strings"

// Grant is the ACL rule that allows the input's command.
func (i Input) Grant() string { return "+" + strings.ReplaceAll(strings.ToLower(string(i)), " ", "|") }

// IsDenial reports whether an error reply comes from the user's ACL rules.
func IsDenial(reply string) bool { return strings.Contains(reply, "NOPERM") }

// IsUnknownCommand reports whether an error reply says that the command was
// renamed or removed.
func IsUnknownCommand(reply string) bool { return strings.Contains(reply, "unknown command") }
