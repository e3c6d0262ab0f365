package grains

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

func uname() systemName {
	version := windows.RtlGetVersion()
	release := fmt.Sprintf("%d.%d.%d", version.MajorVersion, version.MinorVersion, version.BuildNumber)
	node, _ := os.Hostname()
	// The first is set only for a program that runs under emulation.
	return systemName{"Windows", node, release, release, cmp.Or(os.Getenv("PROCESSOR_ARCHITEW6432"), os.Getenv("PROCESSOR_ARCHITECTURE"))}
}
