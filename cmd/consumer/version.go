package main

import (
	"fmt"
	"runtime"
)

// version is set by the Makefile.
var version = "dev"

type versionCommand struct{}

func (versionCommand) Help() string { return "Example:\n\n  ams-consumer version" }

func (versionCommand) Run(streams console) error {
	_, err := fmt.Fprintf(streams.out, "ams-consumer %s (%s, %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
