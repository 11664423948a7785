package main

import (
	"runtime/debug"
	"testing"
)

func TestVersionFallsBackToGosBuildInformation(t *testing.T) {
	const commit = "v0.0.0-20260131080000-0123456789ab"
	recorded := func(version string) *debug.BuildInfo { return &debug.BuildInfo{Main: debug.Module{Version: version}} }
	for _, test := range []struct {
		name, linked string
		info         *debug.BuildInfo
		want         string
	}{
		{name: "built by make", linked: "v1.2.3", info: recorded(commit), want: "v1.2.3"},
		{name: "built by go build in a repository", info: recorded(commit), want: commit},
		{name: "built outside a repository", info: recorded("(devel)"), want: "dev"},
		{name: "no module version", info: recorded(""), want: "dev"},
		{name: "no build information", want: "dev"},
	} {
		wantValue(t, test.name, chooseVersion(test.linked, test.info), test.want)
	}
}
