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
)

func TestReadiness(t *testing.T) {
	board, down := NewBoard(zerolog.Nop(), nil), errors.New("down")
	expect := func(status int, body string) {
		t.Helper()
		ready := httptest.NewRecorder()
		if board.ServeReady(ready, nil); ready.Code != status || ready.Body.String() != body {
			t.Errorf("got %d %q, want %d %q", ready.Code, ready.Body, status, body)
		}
	}
	board.Watch(Collector).Set(down)
	expect(http.StatusOK, "ready\n")
	kafka, one, other := board.Watch(Kafka), board.Watch(Phoenix), board.Watch(Phoenix)
	kafka.Set(ErrStarting)
	one.Set(down)
	other.Set(down)
	expect(http.StatusServiceUnavailable, "kafka: starting\nphoenix: down\n")
	kafka.Set(nil)
	one.Set(nil)
	expect(http.StatusServiceUnavailable, "phoenix: down\n")
	other.Drop()
	expect(http.StatusOK, "ready\n")
}

func TestALongOutageIsRetriedQuietly(t *testing.T) {
	for _, test := range []struct {
		name        string
		cause       func() error
		least, most int
	}{
		{"one cause", func() error { return errors.New("down") }, 15, 21},
		{"a new cause each time", func() error { return fmt.Errorf("down at %s", time.Now()) }, 50, 65},
		{"starting", func() error { return ErrStarting }, 0, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			board, end := NewBoard(zerolog.New(&log), nil), time.Now().Add(10*time.Minute)
			err := board.Retry(t.Context(), Phoenix, func() error {
				if time.Now().Before(end) {
					return test.cause()
				}
				return nil
			})
			failures, recoveries := strings.Count(log.String(), "will retry"), strings.Count(log.String(), "recovered")
			if err != nil || time.Since(end) > 6*time.Second || failures < test.least || failures > test.most || recoveries != min(failures, 1) {
				t.Errorf("%s: %v, %s late, %d failures and %d recoveries logged", test.name, err, time.Since(end), failures, recoveries)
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
		err := board.Retry(ctx, Kafka, func() error { return errors.New("down") })
		if !errors.Is(err, context.DeadlineExceeded) || len(board.Problems()) > 0 || strings.Contains(log.String(), "recovered") {
			t.Errorf("%v, problems %q, log %s", err, board.Problems(), &log)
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
