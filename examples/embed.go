// Package examples holds the state trees that come with Brine.
package examples

import "embed"

// Trees has a folder for each.
//
//go:embed webapp
var Trees embed.FS
