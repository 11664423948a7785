package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"ams-consumer/internal/retry"
	"ams-consumer/internal/testbed/harness"
)

// The writers that take turns.
const (
	jdbc      = "JDBC baseline, 2 threads"
	ceiling   = "Ceiling: ready-made rows"
	release   = "The release, 6 partitions"
	consumer  = "ams-consumer, 6 partitions"
	onePart   = "ams-consumer, 1 partition"
	manyParts = "ams-consumer, 48 partitions"
	oneByOne  = "ams-consumer, 1 series a message"
)

const warmUpTurns = 4

var writers = []string{jdbc, ceiling, release, consumer, onePart, manyParts, oneByOne}

func (b *bench) write(ctx context.Context, writer string, rounds int) (s sample, err error) {
	if err := b.emptyRecordTable(ctx); err != nil {
		return s, err
	}
	w := b.workload(rounds)
	switch writer {
	case jdbc:
		s, err = b.writeWithJDBC(ctx, w)
	case ceiling:
		s, err = b.writeReadyRows(ctx, w)
	case release:
		s, err = b.drain(ctx, b.releasePath, w, 6)
	case onePart:
		s, err = b.drain(ctx, b.binary.Path, w, 1)
	case manyParts:
		s, err = b.drain(ctx, b.binary.Path, w, 48)
	case oneByOne:
		w.SeriesPerMessage = 1
		s, err = b.drain(ctx, b.binary.Path, w, 6)
	default:
		s, err = b.drain(ctx, b.binary.Path, w, 6)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", writer, err)
	}
	if err := b.checkRows(ctx, w); err != nil {
		return s, fmt.Errorf("%s: %w", writer, err)
	}
	progress("%-32s %6.0f rows/s; µs a row: writer %.1f, Query Server %.1f, HBase %.1f",
		writer, s.rowsPerSecond, s.writerCPU, s.queryServerCPU, s.hbaseCPU)
	return s, nil
}

// emptyRecordTable gives every run the same start. Otherwise a flush or a compaction of other writers' rows halves the
// speed of whichever run it falls in.
func (b *bench) emptyRecordTable(ctx context.Context) error {
	if _, err := b.phoenix.ExecContext(ctx, `DROP TABLE METRIC_RECORD_UUID`); err != nil {
		return err
	}
	if err := b.setup(ctx); err != nil {
		return err
	}
	// The baseline and the Query Server each look for the new region once, off the clock.
	primer := b.workload(1)
	primer.Hosts = 2
	_, jdbcErr := b.writeWithJDBC(ctx, primer)
	_, driverErr := b.writeReadyRows(ctx, primer)
	return cmp.Or(jdbcErr, driverErr)
}

// throughput rotates the order, so that no writer is always the first or the last.
func (b *bench) throughput(ctx context.Context, r *results) error {
	progress("warming up")
	for _, writer := range slices.Repeat([]string{jdbc, consumer}, warmUpTurns) {
		if _, err := b.write(ctx, writer, *rounds); err != nil {
			return err
		}
	}
	r.samples = map[string][]sample{}
	for turn := range *runs {
		progress("turn %d of %d", turn+1, *runs)
		for i := range writers {
			writer := writers[(i+turn)%len(writers)]
			s, err := b.write(ctx, writer, *rounds)
			if err != nil {
				return err
			}
			r.samples[writer] = append(r.samples[writer], s)
		}
	}
	return nil
}

func (b *bench) largeBacklog(ctx context.Context, r *results) (err error) {
	progress("ten times the backlog")
	r.largeBacklog, err = b.write(ctx, consumer, *rounds*10)
	return err
}

// freshness publishes at half of the consumer's speed for half a minute, and reads its own histogram.
func (b *bench) freshness(ctx context.Context, r *results) error {
	const seconds = 30
	progress("half speed")
	if err := b.emptyRecordTable(ctx); err != nil {
		return err
	}
	r.pacedRate = r.median(consumer).rowsPerSecond / 2
	rowsPerRound := float64(harness.Standard(1, "").Rows())
	pacedRounds := math.Ceil(r.pacedRate * seconds / rowsPerRound)
	w := b.workload(int(pacedRounds))
	messages := slices.Collect(w.Messages())
	t, err := b.newTopic(ctx, 6)
	if err != nil {
		return err
	}
	defer t.kafka.Close()
	if err := b.settle(ctx); err != nil {
		return err
	}
	replica, err := t.start(ctx)
	if err != nil {
		return err
	}
	defer replica.Kill()
	start := time.Now()
	for i := range messages {
		dueSeconds := float64(i*w.SeriesPerMessage) / r.pacedRate
		due := start.Add(time.Duration(dueSeconds * float64(time.Second)))
		retry.Sleep(ctx, time.Until(due))
		if _, err := t.kafka.Produce(ctx, t.name, messages[i:i+1]); err != nil {
			return err
		}
	}
	r.pacedRate = float64(w.Rows()) / time.Since(start).Seconds()
	spans, err := t.kafka.Spans(ctx, t.name)
	if err != nil {
		return err
	}
	if err := t.awaitCommitted(ctx, spans); err != nil {
		return err
	}
	if err := b.checkRows(ctx, w); err != nil {
		return err
	}
	r.p99 = math.Inf(1)
	for _, bound := range []float64{30, 10, 5, 2, 1.5, 1, .75, .5, .25} {
		within, err := replica.Metric("freshness_seconds_bucket", fmt.Sprintf(`le="%v"`, bound))
		if err != nil {
			return err
		}
		if within >= .99*float64(len(messages)) {
			r.p99 = bound
		}
	}
	return replica.Terminate()
}

// namesCost is what some number of new names takes.
type namesCost struct{ storeSeconds, startSeconds, startMiB float64 }

func (b *bench) newNames(ctx context.Context, r *results) (err error) {
	// The first run only warms the servers up.
	if _, err := b.costOfNames(ctx, 30_000); err != nil {
		return err
	}
	r.fewNames, err = b.costOfNames(ctx, 10_000)
	if err != nil {
		return err
	}
	r.manyNames, err = b.costOfNames(ctx, 100_000)
	return err
}

func (b *bench) costOfNames(ctx context.Context, count int) (cost namesCost, err error) {
	progress("%d new names", count)
	for _, table := range []string{"METRICS_METADATA_UUID", "AMS_CONSUMER_UUID_OWNER"} {
		if _, err := b.phoenix.ExecContext(ctx, `DROP TABLE `+table); err != nil { // The next setup creates it.
			return cost, err
		}
	}
	w := b.workload(1)
	w.Hosts = 1
	w.Names = count
	s, err := b.drain(ctx, b.binary.Path, w, 6)
	if err != nil {
		return cost, err
	}
	if err := b.checkRows(ctx, w); err != nil {
		return cost, err
	}
	cost.storeSeconds = float64(count) / s.rowsPerSecond

	t, err := b.newTopic(ctx, 1)
	if err != nil {
		return cost, err
	}
	defer t.kafka.Close()
	if err := b.settle(ctx); err != nil {
		return cost, err
	}
	start := time.Now()
	replica, err := t.start(ctx)
	if err != nil {
		return cost, err
	}
	defer replica.Kill()
	cost.startSeconds = time.Since(start).Seconds()
	known, err := replica.Metric("names")
	if err != nil {
		return cost, err
	}
	if known != float64(count) {
		return cost, fmt.Errorf("the replica knows %v names of %d", known, count)
	}
	cost.startMiB, err = harness.PeakMiB(replica.PID())
	if err != nil {
		return cost, err
	}
	return cost, replica.Terminate()
}
