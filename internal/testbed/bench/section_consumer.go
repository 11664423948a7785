package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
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

type consumerResults struct {
	// writers holds the names in the order of the table.
	writers        []string
	samples        samples
	largeBacklog   sample
	pacedRate, p99 float64
}

// consumerSection measures the consumer's throughput, its freshness and a large backlog.
func (b *bench) consumerSection(ctx context.Context) (report, error) {
	var r consumerResults
	for _, measure := range []func(context.Context, *consumerResults) error{b.throughput, b.freshness, b.largeBacklog} {
		if err := measure(ctx, &r); err != nil {
			return report{}, err
		}
	}
	return report{
		blocks: []namedText{{name: "consumer", text: r.figures()}, {name: "sizing", text: sizing(r.largeBacklog)}},
		charts: []namedText{{name: "throughput.svg", text: r.samples.chart(r.writers)}},
	}, nil
}

func (b *bench) throughput(ctx context.Context, r *consumerResults) error {
	progress("building the release")
	releasePath, err := harness.BuildRelease(ctx, b.stack.Dir)
	if err != nil {
		return err
	}
	if err := b.warmUp(ctx); err != nil {
		return err
	}
	b.jdbc, err = startJDBCBaseline(ctx, b.stack)
	if err != nil {
		return err
	}
	defer func() {
		b.jdbc.close()
		b.jdbc = nil
	}()
	// The baseline is a JVM of its own, so it is cold however warm the servers are.
	if err := b.warmUpWith(ctx, writer{name: "Warming the baseline up", write: b.writeWithJDBC}); err != nil {
		return err
	}
	writers := []writer{
		{name: jdbc, write: b.writeWithJDBC},
		{name: ceiling, write: b.writeReadyRows},
		b.drainer(release, releasePath, standardPartitions),
		b.drainer(consumer, b.binary.Path, standardPartitions),
		b.drainer(onePart, b.binary.Path, 1),
		b.drainer(manyParts, b.binary.Path, 48),
		{name: oneByOne, write: b.drainOneByOne},
	}
	for _, writer := range writers {
		r.writers = append(r.writers, writer.name)
	}
	r.samples, err = b.takeTurns(ctx, writers)
	return err
}

func (b *bench) drainOneByOne(ctx context.Context, w harness.Workload) (sample, error) {
	w.SeriesPerMessage = 1
	return b.drain(ctx, b.binary.Path, w, standardPartitions)
}

func (b *bench) largeBacklog(ctx context.Context, r *consumerResults) (err error) {
	progress("ten times the backlog")
	r.largeBacklog, err = b.run(ctx, b.drainer(consumer, b.binary.Path, standardPartitions), *rounds*10)
	return err
}

// freshness publishes at half of the consumer's speed for half a minute, and reads its own histogram.
func (b *bench) freshness(ctx context.Context, r *consumerResults) error {
	progress("half speed")
	if err := b.emptyRecordTable(ctx); err != nil {
		return err
	}
	rate := r.samples.median(consumer).rowsPerSecond / 2
	w := b.pacedWorkload(rate, 30*time.Second)
	messages := slices.Collect(w.Messages())
	t, err := b.newTopic(ctx, standardPartitions)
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
		due := dueTime(start, i*w.SeriesPerMessage, rate)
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

func (r *consumerResults) figures() string {
	var text strings.Builder
	text.WriteString(mediansCaption())
	text.WriteString(r.writersTable() + "\n")
	text.WriteString(r.targetsTable() + "\n")
	text.WriteString("The large backlog, one run with all its flushes and compactions, ")
	english.Fprintf(&text, "drained at %.0f rows/s, with %.1f µs a row in HBase.\n",
		hundreds(r.largeBacklog.rowsPerSecond), r.largeBacklog.hbaseCPU)
	return text.String()
}

func (r *consumerResults) writersTable() string {
	var text strings.Builder
	text.WriteString("| Writer | Rows/s | Slowest to fastest | Writer CPU | Query Server CPU | HBase CPU | Kafka CPU |\n")
	text.WriteString("|---|--:|--:|--:|--:|--:|--:|\n")
	for _, writer := range r.writers {
		median := r.samples.median(writer)
		english.Fprintf(&text, "| %s | %s | %.1f | %.1f | %.1f | %.1f |\n", writer, r.samples.speedCells(writer),
			median.writerCPU, median.queryServerCPU, median.hbaseCPU, median.kafkaCPU)
	}
	return text.String()
}

func (r *consumerResults) targetsTable() string {
	var t targets
	ratio := func(measure, of, to string, minimum float64) {
		t.atLeast(measure, r.samples.speedRatio(of, to), minimum, "%.2f×")
	}
	ratio("Against the JDBC baseline", consumer, jdbc, 1.15)
	ratio("Against the ceiling", consumer, ceiling, .85)
	ratio("Against the release", consumer, release, .95)
	ratio("1 partition against 6", onePart, consumer, .85)
	ratio("48 partitions against 6", manyParts, consumer, .85)
	ratio("1 series a message against 500", oneByOne, consumer, .70)
	median := r.samples.median(consumer)
	rows := harness.Standard(*rounds, "").Rows()
	t.atMost("The consumer's CPU a row", median.writerCPU, 10, "%.1f µs")
	t.atMost(english.Sprintf("Peak memory, backlog of %d rows", rows), median.peakMiB, 200, "%.0f MiB")
	t.atMost(english.Sprintf("Peak memory, backlog of %d rows", 10*rows), r.largeBacklog.peakMiB, 200, "%.0f MiB")
	freshness := english.Sprintf("Kafka time to Phoenix commit at %.0f rows/s, p99", hundreds(r.pacedRate))
	t.add(freshness, fmt.Sprintf("≤ %v s", r.p99), "≤ 2 s", r.p99 <= 2)
	return t.table()
}
