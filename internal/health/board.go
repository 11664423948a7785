// Package health tracks what is holding the service up. One report feeds /readyz, a gauge and the log, which it keeps
// quiet: a lasting problem is repeated twice a minute.
package health

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"golang.org/x/time/rate"
)

// Component is something that the service waits for.
type Component string

// The components. A problem with any but Collector makes the service unready.
const (
	Kafka         Component = "kafka"
	Partition     Component = "partition"
	Phoenix       Component = "phoenix"
	DeadLetters   Component = "dead_letters"
	TransientSink Component = "transient_sink"
	Collector     Component = "collector"
)

// ErrStarting makes the service unready, and is neither logged nor counted as a failure.
var ErrStarting = errors.New("starting")

const repeatAfter = 30 * time.Second

// Board collects the reports of many Watches. It is safe for concurrent use.
type Board struct {
	log     zerolog.Logger
	failing *prometheus.GaugeVec

	mu         sync.Mutex
	components map[Component]*status
}

type status struct {
	problems map[*Watch]error
	limiter  *rate.Limiter
	// logged is the last cause in the log, until the recovery is logged too.
	logged   string
	loggedAt time.Time
}

// NewBoard returns a board with no problems.
func NewBoard(log zerolog.Logger, registry prometheus.Registerer) *Board {
	board := &Board{log: log, components: map[Component]*status{}}
	board.failing = promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "ams_consumer_failing",
		Help: "1 while this component is failing and being retried.",
	}, []string{"component"})
	for _, component := range []Component{Kafka, Partition, Phoenix, DeadLetters, TransientSink, Collector} {
		board.components[component] = &status{problems: map[*Watch]error{}, limiter: rate.NewLimiter(rate.Every(10*time.Second), 5)}
		board.failing.WithLabelValues(string(component))
	}
	return board
}

// Watch is one task's view of a component.
type Watch struct {
	board     *Board
	component Component
}

// Watch returns a new Watch that has no problem.
func (b *Board) Watch(component Component) *Watch { return &Watch{b, component} }

// Set reports the outcome of the task's latest attempt.
func (w *Watch) Set(err error) { w.update(err, err == nil) }

// Drop withdraws the problem of a task that was abandoned.
func (w *Watch) Drop() { w.update(nil, false) }

func (w *Watch) update(err error, succeeded bool) {
	b := w.board
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.components[w.component]
	if delete(s.problems, w); err != nil {
		s.problems[w] = err
	}
	failing := 0.0
	for _, problem := range s.problems {
		if !errors.Is(problem, ErrStarting) {
			failing = 1
		}
	}
	b.failing.WithLabelValues(string(w.component)).Set(failing)

	switch {
	case succeeded && failing == 0 && s.logged != "":
		s.logged = ""
		b.log.Info().Str("component", string(w.component)).Msg("recovered")
	case err == nil || errors.Is(err, ErrStarting):
	case (err.Error() != s.logged || time.Since(s.loggedAt) > repeatAfter) && s.limiter.Allow():
		s.logged, s.loggedAt = err.Error(), time.Now()
		b.log.Error().Str("component", string(w.component)).Err(err).Msg("failing, will retry")
	}
}

// Problems lists why the service is not ready, in a stable order.
func (b *Board) Problems() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for component, s := range b.components {
		if component == Collector {
			continue
		}
		for _, problem := range s.problems {
			lines = append(lines, string(component)+": "+problem.Error())
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Retry calls attempt, with backoff, until it succeeds. It fails only when ctx ends.
func (b *Board) Retry(ctx context.Context, component Component, attempt func() error) error {
	watch := b.Watch(component)
	defer watch.Drop()
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 100*time.Millisecond, 4*time.Second
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			watch.Set(nil)
			return nil
		}
		if ctx.Err() == nil {
			watch.Set(err)
		}
		Sleep(ctx, delays.NextBackOff())
	}
	return ctx.Err()
}

// Sleep waits for d, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
