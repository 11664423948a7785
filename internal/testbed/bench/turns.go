package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"ams-consumer/internal/testbed/harness"
)

// standardPartitions is the size of a topic, unless its size is what a run measures.
const standardPartitions = 6

const warmUpTurns = 4

// writer is one way to get a workload into Phoenix.
type writer struct {
	name  string
	write func(context.Context, harness.Workload) (sample, error)
}

// drainer returns a writer that drains a backlog with the binary at path.
func (b *bench) drainer(name, path string, partitions int) writer {
	return writer{name: name, write: func(ctx context.Context, w harness.Workload) (sample, error) {
		return b.drain(ctx, path, w, partitions)
	}}
}

// warmUp lets the servers' JVMs compile the write path, unless an earlier section has done so.
func (b *bench) warmUp(ctx context.Context) error {
	if b.isWarm {
		return nil
	}
	err := b.warmUpWith(ctx, b.drainer("Warming the servers up", b.binary.Path, standardPartitions))
	b.isWarm = err == nil
	return err
}

func (b *bench) warmUpWith(ctx context.Context, writer writer) error {
	for range warmUpTurns {
		if _, err := b.run(ctx, writer, *rounds); err != nil {
			return err
		}
	}
	return nil
}

// takeTurns rotates the order, so that no writer is always the first or the last.
func (b *bench) takeTurns(ctx context.Context, writers []writer) (samples, error) {
	all := samples{}
	for turn := range *runs {
		progress("turn %d of %d", turn+1, *runs)
		for i := range writers {
			writer := writers[(i+turn)%len(writers)]
			s, err := b.run(ctx, writer, *rounds)
			if err != nil {
				return nil, err
			}
			all[writer.name] = append(all[writer.name], s)
		}
	}
	return all, nil
}

// run writes the standard workload into an empty record table, and counts its rows there.
func (b *bench) run(ctx context.Context, writer writer, rounds int) (sample, error) {
	if err := b.emptyRecordTable(ctx); err != nil {
		return sample{}, err
	}
	w := b.workload(rounds)
	s, err := writer.write(ctx, w)
	if err != nil {
		return s, fmt.Errorf("%s: %w", writer.name, err)
	}
	if err := b.checkRows(ctx, w); err != nil {
		return s, fmt.Errorf("%s: %w", writer.name, err)
	}
	progress("%-32s %6.0f rows/s; µs a row: writer %.1f, Query Server %.1f, HBase %.1f",
		writer.name, s.rowsPerSecond, s.writerCPU, s.queryServerCPU, s.hbaseCPU)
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
	if b.jdbc != nil {
		if _, err := b.writeWithJDBC(ctx, primer); err != nil {
			return err
		}
	}
	_, err := b.writeReadyRows(ctx, primer)
	return err
}

// pacedWorkload returns a workload that lasts at least this long at a rate.
func (b *bench) pacedWorkload(rowsPerSecond float64, length time.Duration) harness.Workload {
	rowsPerRound := float64(harness.Standard(1, "").Rows())
	return b.workload(int(math.Ceil(rowsPerSecond * length.Seconds() / rowsPerRound)))
}

// dueTime returns when a row is to be sent, at a steady rate.
func dueTime(start time.Time, row int, rowsPerSecond float64) time.Time {
	seconds := float64(row) / rowsPerSecond
	return start.Add(time.Duration(seconds * float64(time.Second)))
}
