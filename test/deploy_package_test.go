//go:build integration && deploy

package test

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestPackagedBinaryStoresALoad(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	deployToolOutput(t, "", "make", "package", "DIST="+dist, "ARCHES="+runtime.GOARCH)
	debs, err := filepath.Glob(filepath.Join(dist, "*.deb"))
	must(t, err)
	mustHaveLength(t, "Debian packages", debs, 1)
	rpms, err := filepath.Glob(filepath.Join(dist, "*.rpm"))
	must(t, err)
	mustHaveLength(t, "RPM packages", rpms, 1)

	root := t.TempDir()
	deployToolOutput(t, "", "dpkg-deb", "--raw-extract", debs[0], root)
	conffiles, _ := deployToolOutput(t, "", "dpkg-deb", "--info", debs[0], "conffiles")
	if !strings.Contains(conffiles, "/etc/ams-consumer/config.yaml") {
		t.Errorf("an upgrade would overwrite the config: conffiles is %q", conffiles)
	}

	installed := filepath.Join(root, "usr/bin/ams-consumer")
	executable, err := elf.Open(installed)
	must(t, err)
	defer executable.Close()
	if executable.Section(".interp") != nil {
		t.Error("the binary is not static")
	}

	for _, unit := range []string{"ams-consumer.service", "ams-consumer-gateway.service"} {
		checkPackagedUnit(t, root, unit)
	}

	// The wrapper takes the binary out of the checkout, and the scenario's variables overrule the config's addresses.
	s := newScenario(t, 2)
	s.binary.Path = fileForTool(t, "from-root", fmt.Sprintf("#!/bin/sh\ncd / && exec %q \"$@\"\n", installed))
	must(t, os.Chmod(s.binary.Path, 0o755))
	replica := s.start("--config", filepath.Join(root, "etc/ams-consumer/config.yaml"))
	s.load(3)
	s.verify()
	s.terminate(replica)
}

// checkPackagedUnit checks a unit of the package that is unpacked at root, and that the package's scripts name it.
func checkPackagedUnit(t *testing.T, root, name string) {
	t.Helper()
	unit, err := os.ReadFile(filepath.Join(root, "usr/lib/systemd/system", name))
	must(t, err)
	// systemd-analyze wants the command to exist.
	relocated := strings.Replace(string(unit), "ExecStart=", "ExecStart="+root, 1)
	unitFile := fileForTool(t, name, relocated)
	// systemd-analyze only warns of a directive that it does not know.
	_, warnings := deployToolOutput(t, "", "systemd-analyze", "verify", unitFile)
	if strings.Contains(warnings, "ams-consumer") {
		t.Errorf("systemd-analyze verify %s: %s", name, warnings)
	}
	deployToolOutput(t, "", "systemd-analyze", "security", "--offline=true", "--threshold=20", unitFile)

	for _, script := range []string{"postinst", "prerm"} {
		text, err := os.ReadFile(filepath.Join(root, "DEBIAN", script))
		must(t, err)
		if !strings.Contains(string(text), name) {
			t.Errorf("%s leaves out %s", script, name)
		}
	}
}
