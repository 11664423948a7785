package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the Makefile.
var version string

// buildVersion falls back to what Go records in a binary that it builds inside a repository.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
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
