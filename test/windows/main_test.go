//go:build linux

// Package windows tests brine.exe under Wine.
package windows

import (
	"testing"

	"brine/test/windows/wine"
)

var shared wine.Shared

func TestMain(m *testing.M) { shared.Main(m) }

func TestPing(t *testing.T) {
	if got := shared.Prefix(t).Brine(t, "call", "--local", "--id=w", "--out=txt", "test.ping"); got.Stdout != "local: True\n" {
		t.Errorf("got %+v", got)
	}
}
