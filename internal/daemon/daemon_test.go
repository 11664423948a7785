package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func untilStopped(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAFailedListenerEndsTheServiceAndIsReported(t *testing.T) {
	listener := listen(t)
	listener.Close()
	err := New(Config{LogTo: io.Discard}).Run(t.Context(), listener, Service{Tasks: []Task{untilStopped}})
	if !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v, want the listener's error", err)
	}
}

func TestAFailedTaskEndsTheOthers(t *testing.T) {
	broken := errors.New("broken")
	tasks := []Task{untilStopped, func(context.Context) error { return broken }}
	err := New(Config{LogTo: io.Discard}).Run(t.Context(), listen(t), Service{Tasks: tasks})
	if !errors.Is(err, broken) {
		t.Errorf("got %v, want the task's error", err)
	}
}

func TestShutdownWaitsForTasksAndThenForRequests(t *testing.T) {
	var log strings.Builder
	d := New(Config{LogTo: &log})
	d.ShutdownGrace = time.Minute
	arrived := make(chan struct{})
	d.Server.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(arrived)
		time.Sleep(100 * time.Millisecond)
		w.WriteHeader(http.StatusAccepted)
	})
	listener := listen(t)
	status := make(chan int, 1)
	// The request starts after the signal, while this task is still finishing its work.
	slowToStop := func(ctx context.Context) error {
		<-ctx.Done()
		go func() {
			defer close(status)
			if response, err := http.Get("http://" + listener.Addr().String()); err == nil {
				response.Body.Close()
				status <- response.StatusCode
			}
		}()
		<-arrived
		return ctx.Err()
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := d.Run(ctx, listener, Service{Tasks: []Task{slowToStop}}); err != nil {
		t.Errorf("a clean stop gave %v", err)
	}
	if got := <-status; got != http.StatusAccepted {
		t.Errorf("the request in hand got status %d", got)
	}
	if !strings.Contains(log.String(), `"stopped"`) {
		t.Errorf("the stop is not in the log: %s", &log)
	}
}
