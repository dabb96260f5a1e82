package live

import "redisops/internal/keyspace"

// LengthCommand names the command that tells the length of a key of type t. It
// is empty for a type that has none.
func LengthCommand(t keyspace.Type) string { return lengthCommands[t] }

// ScanCommand names the command that lists the members of a key of type t. It is
// empty for a type that has none.
func ScanCommand(t keyspace.Type) string { return memberScanCommands[t] }
