// Package pipeline takes messages from Kafka to Phoenix, and keeps the promise: a committed offset means that
// everything before it is in Phoenix, in the transient sink or in the dead-letter topic, or was left out by a rule.
//
//	chunks ─▶ gather ─▶ route ─▶ lanes ─▶ finish ─▶ commit offsets
//
// Batches pass through each stage in order, and several are under way at once. Every write is safe to repeat and is
// retried for as long as it fails, so the only other way out is a context that ends, and that commits nothing.
package pipeline

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/health"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/rules"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// Source is the partitions to consume, as a stream.Assignment gives them.
type Source interface {
	Chunks() <-chan kafkamsg.Chunk
	Commit(next map[int]int64) error
}

// Store commits rows, as a store.Store does.
type Store interface {
	WriteRecords(ctx context.Context, rows []schema.Row) error
	WriteTransient(ctx context.Context, rows []schema.Row) error
}

// Announcer is told of the rows that Phoenix has committed, before their offsets are.
type Announcer interface {
	Offer(ctx context.Context, records, transient []schema.Row) error
}

// Sink is where transient series go.
type Sink string

// The transient sinks.
const (
	ToPhoenix Sink = "phoenix"
	ToKafka   Sink = "kafka"
	Discard   Sink = "discard"
)

// Config holds a Pipeline's settings and what it works with.
type Config struct {
	Rules                                  *rules.Rules
	Aggregates                             timeline.Aggregates
	TransientSink                          Sink
	Topic, TransientTopic, DeadLetterTopic string
	RecordTTL, TransientTTL                time.Duration
	// Connections is how many commits run at once, and CommitRows about how many rows each has under load.
	Connections, CommitRows int

	Catalog  *catalog.Catalog
	Store    Store
	Producer deadletter.Producer
	// Announcer may be nil.
	Announcer Announcer
	Board     *health.Board
	Log       zerolog.Logger
	// Registry may be nil.
	Registry prometheus.Registerer
}

const (
	// linger is how long a batch that is not full waits for more.
	linger = 50 * time.Millisecond
	// A batch is full at batchBytes of messages, if its rows have not filled it before.
	batchBytes = 8 << 20
	// bytesInFlight bounds the batches between gather and their commit, so an outage stops the fetching.
	bytesInFlight = 3 * batchBytes
)

// Pipeline serves one Source at a time.
type Pipeline struct {
	Config
	decoder  timeline.Decoder
	verdicts *rules.Cache
	report   *reporter
	// lastSeries is the size of the last batch, which the next is likely to have.
	lastSeries int
}

// New returns a Pipeline.
func New(config Config) *Pipeline {
	return &Pipeline{config, timeline.Decoder{Aggregates: config.Aggregates}, config.Rules.NewCache(), newReporter(config), 0}
}

// Run consumes source until its chunks end and all that was taken from it is committed. It fails only if ctx ends or
// offsets cannot be committed.
func (p *Pipeline) Run(ctx context.Context, source Source) error {
	stages, ctx := errgroup.WithContext(ctx)
	budget := semaphore.NewWeighted(bytesInFlight)
	lanes := p.startLanes(ctx, stages)
	writing := make(chan *batch, 1)

	stages.Go(func() error {
		defer close(writing)
		defer lanes.close()
		for b := p.gather(ctx, source.Chunks()); b != nil; b = p.gather(ctx, source.Chunks()) {
			p.lastSeries = min(len(b.series), p.Connections*p.CommitRows)
			if err := budget.Acquire(ctx, b.weight()); err != nil {
				return err
			}
			if err := p.route(ctx, b); err != nil {
				return err
			}
			lanes.write(b)
			select {
			case writing <- b:
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	})

	stages.Go(func() error {
		for b := range writing {
			if err := p.finish(ctx, b); err != nil {
				return err
			}
			if err := source.Commit(b.next); err != nil {
				return err
			}
			budget.Release(b.weight())
		}
		return nil
	})
	return stages.Wait()
}

// gather decodes chunks into a batch until it is full or has lingered. It returns nil when there are no more.
func (p *Pipeline) gather(ctx context.Context, chunks <-chan kafkamsg.Chunk) (b *batch) {
	var lingered <-chan time.Time
	for b == nil || len(b.series) < p.Connections*p.CommitRows && b.bytes < batchBytes {
		select {
		case chunk, isOpen := <-chunks:
			if !isOpen {
				return b
			}
			if b == nil {
				b, lingered = newBatch(p.lastSeries), time.After(linger)
			}
			p.decode(b, chunk)
		case <-lingered:
			return b
		case <-ctx.Done():
			return nil
		}
	}
	return b
}

// route applies the rules, commits the metadata that is new, and decides where each series goes.
func (p *Pipeline) route(ctx context.Context, b *batch) error {
	sightings := make([]catalog.Sighting, 0, len(b.series))
	for i := range b.series {
		if series := &b.series[i]; series.Refusal == nil {
			if series.Instance == "" {
				series.Instance = p.Rules.DefaultInstance
			}
			sightings = append(sightings, catalog.Sighting{Series: series, Verdict: p.verdicts.Judge(series.Name, series.App)})
		}
	}
	if err := p.Board.Retry(ctx, health.Phoenix, func() error { return p.Catalog.Resolve(ctx, sightings) }); err != nil {
		return err
	}
	b.records = make([]schema.Row, 0, len(sightings))
	for _, s := range sightings {
		switch row := (schema.Row{UUID: s.UUID, Series: s.Series}); {
		case !s.Verdict.Accepted:
			b.filtered++
		case s.Refusal != nil:
			s.Series.Refusal = s.Refusal
		case s.Verdict.Transient:
			clear(row.UUID[:len(catalog.MetricUUID{})]) // Another writer may give the name one, which must not change its lane.
			b.transient = append(b.transient, row)
		case s.Series.Count == 0:
			b.empty++
		default:
			b.records = append(b.records, row)
		}
	}
	return nil
}

// finish returns nil only when everything in the batch is safe.
func (p *Pipeline) finish(ctx context.Context, b *batch) error {
	if b.writes.Wait(); ctx.Err() != nil {
		return ctx.Err() // The lanes may have given up.
	}
	if p.TransientSink == ToKafka {
		if err := p.forwardTransient(ctx, b); err != nil {
			return err
		}
	}
	b.dropRefusedRows()
	letters := b.deadLetters(p.Topic)
	if err := p.sendDeadLetters(ctx, letters); err != nil {
		return err
	}
	if p.Announcer != nil {
		if err := p.Board.Retry(ctx, health.Phoenix, func() error { return p.Announcer.Offer(ctx, b.records, p.storedTransient(b)) }); err != nil {
			return err
		}
	}
	p.report.finished(b, letters, p.storedTransient(b))
	return nil
}

// storedTransient returns the transient rows that go to Phoenix.
func (p *Pipeline) storedTransient(b *batch) []schema.Row {
	if p.TransientSink != ToPhoenix {
		return nil
	}
	return b.transient
}
