package health

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"ams-consumer/internal/retry"
)

var errDown = errors.New("down")

func TestReadiness(t *testing.T) {
	board := NewBoard(zerolog.Nop(), nil)
	expect := func(status int, body string) {
		t.Helper()
		ready := httptest.NewRecorder()
		board.ServeReady(ready, nil)
		if ready.Code != status {
			t.Errorf("got status %d, want %d", ready.Code, status)
		}
		if ready.Body.String() != body {
			t.Errorf("got %q, want %q", ready.Body, body)
		}
	}
	board.RegisterOptional("collector").Watch().Set(errDown)
	expect(http.StatusOK, "ready\n")
	phoenix := board.Register("phoenix")
	kafka := board.Register("kafka").Starting()
	one := phoenix.Watch()
	other := phoenix.Watch()
	one.Set(errDown)
	other.Set(errDown)
	expect(http.StatusServiceUnavailable, "kafka: starting\nphoenix: down\n")
	kafka.Set(nil)
	one.Set(nil)
	expect(http.StatusServiceUnavailable, "phoenix: down\n")
	other.Drop()
	expect(http.StatusOK, "ready\n")
}

func TestALongOutageIsRetriedQuietly(t *testing.T) {
	for _, test := range []struct {
		name               string
		cause              func() error
		minLines, maxLines int
	}{
		{"one cause", func() error { return errDown }, 15, 21},
		{"a new cause each time", func() error { return fmt.Errorf("down at %s", time.Now()) }, 50, 65},
		{"starting", func() error { return ErrStarting }, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			phoenix := NewBoard(zerolog.New(&log), nil).Register("phoenix")
			end := time.Now().Add(10 * time.Minute)
			err := retry.Until(t.Context(), phoenix.Watch(), func() error {
				if time.Now().Before(end) {
					return test.cause()
				}
				return nil
			})
			if err != nil {
				t.Fatalf("%s: %v", test.name, err)
			}
			if late := time.Since(end); late > 6*time.Second {
				t.Errorf("%s: recovered %s late", test.name, late)
			}
			failures := strings.Count(log.String(), "will retry")
			if failures < test.minLines || failures > test.maxLines {
				t.Errorf("%s: %d failures logged, want %d to %d", test.name, failures, test.minLines, test.maxLines)
			}
			if recoveries := strings.Count(log.String(), "recovered"); recoveries != min(failures, 1) {
				t.Errorf("%s: %d recoveries logged", test.name, recoveries)
			}
		})
	}
}

func TestAnAbandonedRetryIsNeitherAProblemNorARecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		board := NewBoard(zerolog.New(&log), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := retry.Until(ctx, board.Register("kafka").Watch(), func() error { return errDown })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the context's error", err)
		}
		if problems := board.Problems(); len(problems) > 0 {
			t.Errorf("problems %q", problems)
		}
		if strings.Contains(log.String(), "recovered") {
			t.Errorf("a recovery was logged: %s", &log)
		}
	})
}

func TestSampledCutsAFloodShort(t *testing.T) {
	var log strings.Builder
	sampled := Sampled(zerolog.New(&log))
	for range 100 {
		sampled.Warn().Msg("again")
	}
	if lines := strings.Count(log.String(), "\n"); lines != 5 {
		t.Errorf("%d lines", lines)
	}
}
