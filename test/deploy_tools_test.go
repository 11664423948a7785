//go:build integration && deploy

package test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ams-consumer/internal/testbed/localstack"
)

// deployTool returns a command that runs in the repository's root. It prefers what scripts/install-tools installed.
func deployTool(ctx context.Context, t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	installed, err := filepath.Abs(filepath.Join("../.tools/bin", name))
	must(t, err)
	path, err := exec.LookPath(installed)
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		t.Fatalf("%v: run scripts/install-tools", err)
	}
	cmd := localstack.Command(ctx, path, args...)
	cmd.Dir = ".."
	return cmd
}

// deployToolOutput runs a tool that must exit 0, and returns what it wrote to each stream.
func deployToolOutput(t *testing.T, stdin, name string, args ...string) (stdout, stderr string) {
	t.Helper()
	// The first `make package` compiles nfpm.
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	var out, errOut strings.Builder
	cmd := deployTool(ctx, t, name, args...)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s %v: %v\n%s%s", name, args, err, &out, &errOut)
	}
	return out.String(), errOut.String()
}

func fileForTool(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
