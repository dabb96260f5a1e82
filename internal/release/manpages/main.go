// Command manpages writes a manual page for every verb into the given folder.
// It is a program of its own so that redisops does not carry the formatter.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"redisops/cmd"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	root := cmd.Root()
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "redisops " + root.Version, Manual: "redisops manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
