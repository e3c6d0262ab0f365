// Command manpages writes a man page for each of Brine's commands into the folder that it is given.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"brine/internal/config"
	"brine/internal/ui/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	root := new(cli.App).Root()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Brine " + config.Version}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
