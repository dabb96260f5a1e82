package serverinfo

import "strings"

// NotSent stands for the reply to a command whose first use would take more memory than the server has free.
const NotSent = "was not sent, since the server has too little free memory: --allow-evictions sends it"

// Grant is the ACL rule that allows the input's command.
func (i Input) Grant() string { return "+" + strings.ReplaceAll(strings.ToLower(string(i)), " ", "|") }

// IsDenial reports whether an error reply comes from the user's ACL rules.
func IsDenial(reply string) bool { return strings.Contains(reply, "NOPERM") }

// IsUnknownCommand reports whether an error reply says that the command was
// renamed or removed.
func IsUnknownCommand(reply string) bool { return strings.Contains(reply, "unknown command") }
