package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the Makefile.
var version string

func buildVersion() string {
	info, _ := debug.ReadBuildInfo()
	return chooseVersion(version, info)
}

// chooseVersion falls back to what Go records in a binary that it builds inside a repository.
// A binary with no build information has a nil info.
func chooseVersion(linked string, info *debug.BuildInfo) string {
	if linked != "" {
		return linked
	}
	if info != nil && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

type versionCommand struct{}

func (versionCommand) Help() string { return "Example:\n\n  ams-consumer version" }

func (versionCommand) Run(streams console) error {
	_, err := fmt.Fprintf(streams.out, "ams-consumer %s (%s, %s/%s)\n",
		buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
