// Command redisops finds bigkeys, explains memory, deletes progressively, lints
// key names and audits the configuration of Redis and Valkey.
package main

import (
	"os"

	"redisops/cmd"
)

func main() { os.Exit(cmd.Main()) }
