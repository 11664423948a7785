// Package pipeline takes messages from Kafka to Phoenix, and keeps the promise: a committed offset means that
// everything before it is in Phoenix, in the transient sink or in the dead-letter topic, or was left out by a rule.
// It also means that each rollup window which those rows came too late for is on record.
//
//	chunks ─▶ gather ─▶ route ─▶ lanes ─▶ finish ─▶ commit offsets
//
// Batches pass through each stage in order, and several are under way at once. Every write is safe to repeat and is
// retried for as long as it fails. One that is given up leaves its error on the batch, and then no offset of that
// batch or of a later one is committed.
package pipeline

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/rules"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

const (
	// linger is how long a batch that is not full waits for more.
	linger = 50 * time.Millisecond
	// A batch is full at batchBytes of messages, if its rows have not filled it before.
	batchBytes = 8 << 20
	// bytesInFlight bounds the batches between gather and their offset commit, so an outage stops the fetching.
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
	return &Pipeline{
		Config:   config,
		decoder:  timeline.Decoder{Aggregates: config.Aggregates},
		verdicts: config.Rules.NewCache(),
		report:   newReporter(config),
	}
}

// Run consumes source until its chunks end and all their offsets are committed. It fails if ctx ends, a write is given
// up, or offsets cannot be committed.
func (p *Pipeline) Run(ctx context.Context, source Source) error {
	stages, ctx := errgroup.WithContext(ctx)
	budget := semaphore.NewWeighted(bytesInFlight)
	lanes := p.startLanes(ctx, stages)
	writing := make(chan *batch, 1)

	stages.Go(func() error {
		defer close(writing)
		defer lanes.close()
		for {
			b := p.gather(ctx, source.Chunks())
			if b == nil {
				return ctx.Err()
			}
			if err := budget.Acquire(ctx, b.weight()); err != nil {
				return err
			}
			if err := p.route(ctx, b); err != nil {
				return err
			}
			lanes.write(b, b.records, p.Store.WriteRecords)
			lanes.write(b, p.storedTransient(b), p.Store.WriteTransient)
			select {
			case writing <- b:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})

	stages.Go(func() error {
		for b := range writing {
			if err := p.finish(ctx, b); err != nil {
				return err
			}
			if err := source.CommitOffsets(b.next); err != nil {
				return err
			}
			budget.Release(b.weight())
		}
		return nil
	})
	return stages.Wait()
}

// gather decodes chunks into a batch until it is full or has lingered. It returns nil when there are no more.
func (p *Pipeline) gather(ctx context.Context, chunks <-chan kafkamsg.Chunk) *batch {
	var b *batch
	var lingered <-chan time.Time
	for b == nil || !b.isFull(p.batchSeries()) {
		select {
		case chunk, isOpen := <-chunks:
			if !isOpen {
				return b
			}
			if b == nil {
				b = newBatch(p.lastSeries)
				lingered = time.After(linger)
			}
			b.decode(&p.decoder, chunk)
			p.lastSeries = min(len(b.series), p.batchSeries())
		case <-lingered:
			return b
		case <-ctx.Done():
			return nil
		}
	}
	return b
}

// batchSeries is how many series give each lane a full Phoenix commit.
func (p *Pipeline) batchSeries() int { return p.Connections * p.CommitRows }

// route applies the rules, stores the metadata that is new, and decides where each series goes.
func (p *Pipeline) route(ctx context.Context, b *batch) error {
	sightings := p.judge(b)
	err := retry.Until(ctx, p.Health.Phoenix.Watch(), func() error { return p.Catalog.Resolve(ctx, sightings) })
	if err != nil {
		return err
	}
	b.records = make([]schema.Row, 0, len(sightings))
	for _, s := range sightings {
		row := schema.Row{UUID: s.UUID, Series: s.Series}
		switch {
		case !s.Verdict.Accepted:
			b.filtered++
		case s.Refusal != nil:
			s.Series.Refusal = s.Refusal
		case s.Verdict.Transient:
			// A writer with other rules can give a transient metric a UUID at any time. The UUID picks the lane, and
			// the rows of one key must all take the same lane, so only the host's part is kept.
			clear(row.UUID[:len(catalog.MetricUUID{})])
			b.transient = append(b.transient, row)
		case s.Series.Count == 0:
			b.empty++
		default:
			b.records = append(b.records, row)
		}
	}
	return nil
}

// judge returns the series that decoded, each with the verdict of the rules.
func (p *Pipeline) judge(b *batch) []catalog.Sighting {
	sightings := make([]catalog.Sighting, 0, len(b.series))
	for i := range b.series {
		series := &b.series[i]
		if series.Refusal != nil {
			continue
		}
		if series.Instance == "" {
			series.Instance = p.Rules.DefaultInstance
		}
		verdict := p.verdicts.Judge(series.Name, series.App)
		sightings = append(sightings, catalog.Sighting{Series: series, Verdict: verdict})
	}
	return sightings
}

// finish returns nil only when everything in the batch is safe.
func (p *Pipeline) finish(ctx context.Context, b *batch) error {
	if err := b.awaitWrites(); err != nil {
		return err
	}
	committedAt := time.Now()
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
	if err := p.announce(ctx, b); err != nil {
		return err
	}
	if err := p.recordLate(ctx, b, committedAt); err != nil {
		return err
	}
	p.report.finished(b, letters, p.storedTransient(b))
	return nil
}

func (p *Pipeline) announce(ctx context.Context, b *batch) error {
	if p.Announcer == nil {
		return nil
	}
	return retry.Until(ctx, p.Health.Phoenix.Watch(), func() error {
		return p.Announcer.Offer(ctx, b.records, p.storedTransient(b))
	})
}

func (p *Pipeline) recordLate(ctx context.Context, b *batch, committedAt time.Time) error {
	b.late = b.lateRecords(committedAt)
	if p.LateRecorder == nil || len(b.late) == 0 {
		return nil
	}
	return retry.Until(ctx, p.Health.Phoenix.Watch(), func() error { return p.LateRecorder.RecordLate(ctx, b.late) })
}

// storedTransient returns the transient rows that go to Phoenix.
func (p *Pipeline) storedTransient(b *batch) []schema.Row {
	if p.TransientSink != ToPhoenix {
		return nil
	}
	return b.transient
}
