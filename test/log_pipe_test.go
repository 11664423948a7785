//go:build integration

package test

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullOrClosedLogStopsNothing(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"full", "closed"} {
		t.Run(state, func(t *testing.T) {
			t.Parallel()
			s := newScenario(t, 1)
			reader, writer := namedPipe(t)
			if state == "full" {
				fillPipe(t, writer.Name())
			} else {
				must(t, reader.Close())
			}
			s.binary.Stderr = writer
			replica := s.start()
			s.load(1)
			s.verify()
			s.awaitMetric(replica, 1, "log_lines_dropped_total")
			status, _ := replica.Get("/readyz")
			wantValue(t, "the status of /readyz", status, http.StatusOK)
			s.terminate(replica)
		})
	}
}

func namedPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	t.Cleanup(func() { reader.Close() })
	writer, err = os.OpenFile(path, os.O_WRONLY, 0)
	must(t, err)
	t.Cleanup(func() { writer.Close() })
	return reader, writer
}

// fillPipe has a descriptor of its own, so that the replica's still blocks.
func fillPipe(t *testing.T, path string) {
	t.Helper()
	descriptor, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer syscall.Close(descriptor)
	for err == nil {
		_, err = syscall.Write(descriptor, make([]byte, 4096))
	}
	wantValue(t, "why the pipe took no more", err.Error(), syscall.EAGAIN.Error())
}
