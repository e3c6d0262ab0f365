// Package reference holds the reference manual, which `make reference` writes from the declarations. sys.doc reads it.
package reference

import "embed"

// Pages has one Markdown file for each module.
//
//go:embed *.md
var Pages embed.FS
