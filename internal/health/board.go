// Package health tracks what is holding a service up. One report feeds /readyz, a gauge and the log, which it keeps
// quiet: a lasting problem is repeated twice a minute.
package health

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
)

// Board holds the components of one service. It is safe for concurrent use.
type Board struct {
	log     zerolog.Logger
	failing *prometheus.GaugeVec

	mu       sync.Mutex
	required []*Component
}

// NewBoard returns a board with no components. The registry may be nil.
func NewBoard(log zerolog.Logger, registry prometheus.Registerer) *Board {
	failing := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "ams_consumer_failing",
		Help: "1 while this component is failing and being retried.",
	}, []string{"component"})
	return &Board{log: log, failing: failing}
}

// Register adds a component whose problems make the service unready.
func (b *Board) Register(name string) *Component {
	component := b.RegisterOptional(name)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.required = append(b.required, component)
	return component
}

// RegisterOptional adds a component whose problems are logged and exported, and leave the service ready.
func (b *Board) RegisterOptional(name string) *Component {
	return newComponent(name, b.log, b.failing.WithLabelValues(name))
}

// Problems lists why the service is not ready, in a stable order.
func (b *Board) Problems() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines []string
	for _, component := range b.required {
		lines = append(lines, component.lines()...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
