package test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/host/grains"
	"brine/internal/lang/value"
)

// Version returns the release of Salt whose behaviour Brine has.
type Version struct{}

// Run implements call.Function.
func (Version) Run(context.Context, *call.Env) (value.Value, error) { return config.SaltVersion, nil }

// VersionsInformation returns the versions of Brine, its libraries and the system.
type VersionsInformation struct{}

// Run implements call.Function.
func (VersionsInformation) Run(context.Context, *call.Env) (value.Value, error) {
	return versions(), nil
}

// VersionsReport returns those versions as text.
type VersionsReport struct{}

// Run implements call.Function.
func (VersionsReport) Run(context.Context, *call.Env) (value.Value, error) {
	return VersionsText(), nil
}

func versions() *value.Dict {
	libraries := &value.Dict{}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, library := range build.Deps {
			libraries.Set(library.Path, library.Version)
		}
	}
	system := grains.System()
	text := func(names ...string) string {
		for i, name := range names {
			names[i] = value.Str(system.At(name))
		}
		return strings.Join(names, " ")
	}
	return value.DictOf(
		"Salt Version", value.DictOf("Salt", config.SaltVersion),
		"Brine Version", value.DictOf("Brine", config.Version, "Go", runtime.Version()),
		"Dependency Versions", libraries,
		"System Versions", value.DictOf("dist", strings.ToLower(text("os", "osrelease", "oscodename")), "machine", text("cpuarch"),
			"release", text("kernelrelease"), "system", text("kernel"), "version", text("osfullname", "osrelease", "oscodename")),
	)
}

// VersionsText is what --versions-report prints.
func VersionsText() string {
	var report strings.Builder
	for heading, section := range versions().All() {
		fmt.Fprintf(&report, "%s:\n", heading)
		for name, version := range section.(*value.Dict).All() {
			fmt.Fprintf(&report, "%14s: %s\n", name, version)
		}
		report.WriteString(" \n")
	}
	return strings.TrimSuffix(report.String(), "\n")
}
