package live

import "redisops/internal/keyspace"

// LengthCommand names the command that tells the length of a key of type t. It
// is empty for a type that has none.
func LengthCommand(t keyspace.Type) string { return lengthCommands[t] }
