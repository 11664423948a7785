package rollup

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"ams-consumer/internal/health"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/schema"
)

// pollInterval is how often the tables and the ledger are looked at.
const pollInterval = 5 * time.Second

// Store is Phoenix, as a Repair sees it.
type Store interface {
	Tables
	Ledger
	CreateTables(ctx context.Context, tables []schema.Table, options schema.TableOptions) ([]string, error)
}

// Group is the replicas' consumer group.
type Group interface {
	// IsLeader is true for one replica at most.
	IsLeader() bool
	// HasBacklog reports whether any replica is working one off.
	HasBacklog() bool
}

// Config holds a Repair's settings and what it works with.
type Config struct {
	Settings Settings
	// Version is empty if it is to be read from the tables.
	Version Version
	// TableOptions apply to the ledger, which is not created with NoCreate.
	TableOptions schema.TableOptions
	NoCreate     bool

	Store    Store
	Group    Group
	Health   *health.Component
	Log      zerolog.Logger
	Registry prometheus.Registerer
}

// Repair mends the windows that late rows have spoiled. Every replica records them, and the group's leader repairs
// them. Whatever keeps it from working is a warning, and never holds up an offset.
type Repair struct {
	Config
	instruments instruments
	view        atomic.Pointer[view]

	mu sync.Mutex
	// unrecorded holds the late windows that the ledger could not take.
	unrecorded map[Window]bool
}

// view is what the tables allowed when they were last looked at.
type view struct {
	settings         Settings
	hasLedger        bool
	possibleVersions []Versions
}

// New returns a Repair. Open must succeed before any other method is called.
func New(config Config) *Repair {
	return &Repair{
		Config:      config,
		instruments: newInstruments(config.Registry, config.Settings),
		unrecorded:  map[Window]bool{},
	}
}

// Open looks for the rollup tables, and fails only in an outage.
func (r *Repair) Open(ctx context.Context) error {
	err := r.look(ctx)
	if r.view.Load() == nil {
		return err
	}
	return nil // Watch reports what is wrong with the ledger.
}

// Watch follows the tables and exports what is pending, until ctx ends.
func (r *Repair) Watch(ctx context.Context) error {
	watch := r.Health.Watch()
	poll := func(ctx context.Context) error {
		if err := r.look(ctx); err != nil {
			return err
		}
		return r.exportPending(ctx)
	}
	if err := poll(ctx); ctx.Err() == nil {
		watch.Set(err)
	}
	retry.Every(ctx, pollInterval, watch, poll)
	return nil
}

// look finds which tiers have tables. If any has, it makes sure of the ledger.
func (r *Repair) look(ctx context.Context) error {
	settings, err := Survey(ctx, r.Store, r.Settings)
	if err != nil {
		return err
	}
	next := &view{settings: settings, possibleVersions: []Versions{Always(Version27), Always(Version3)}}
	if r.Version != "" {
		next.possibleVersions = []Versions{Always(r.Version)}
	}
	if settings.HasWork() {
		err = r.ensureLedger(ctx)
		// In an outage the ledger counts as there, so that offsets wait for it.
		next.hasLedger = !errors.Is(err, schema.ErrTableUnusable)
	}
	previous := r.view.Swap(next)
	if settings.HasWork() && (previous == nil || !previous.settings.HasWork()) {
		r.Log.Info().Msg("found rollup tables, late windows will be repaired")
	}
	if err != nil {
		return fmt.Errorf("late rollup windows cannot be recorded: %w", err)
	}
	return nil
}

func (r *Repair) ensureLedger(ctx context.Context) error {
	ledger := []schema.Table{schema.LateWindows}
	if !r.NoCreate {
		_, err := r.Store.CreateTables(ctx, ledger, r.TableOptions)
		return err
	}
	shapes, err := r.Store.Shapes(ctx, ledger)
	if err != nil {
		return err
	}
	return shapes[0].Err()
}

func (r *Repair) exportPending(ctx context.Context) error {
	view := r.view.Load()
	if !view.hasLedger {
		r.instruments.setPending(nil, time.Now())
		return nil
	}
	if err := r.recordKept(ctx); err != nil {
		return fmt.Errorf("late rollup windows cannot be recorded: %w", err)
	}
	tasks, err := Tasks(ctx, r.Store, view.settings, time.Now())
	if err != nil {
		return err
	}
	r.instruments.setPending(tasks, time.Now())
	return nil
}
