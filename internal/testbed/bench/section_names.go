package main

import (
	"context"
	"fmt"
	"time"

	"ams-consumer/internal/testbed/harness"
)

// namesCost is what some number of new names takes.
type namesCost struct{ storeSeconds, startSeconds, startMiB float64 }

// namesSection measures how the cost of new names grows with their number.
func (b *bench) namesSection(ctx context.Context) (report, error) {
	if err := b.warmUp(ctx); err != nil {
		return report{}, err
	}
	if err := b.emptyRecordTable(ctx); err != nil {
		return report{}, err
	}
	// New names take a path through the servers that no other section warms up.
	if _, err := b.costOfNames(ctx, 30_000); err != nil {
		return report{}, err
	}
	few, err := b.costOfNames(ctx, 10_000)
	if err != nil {
		return report{}, err
	}
	many, err := b.costOfNames(ctx, 100_000)
	if err != nil {
		return report{}, err
	}
	return report{blocks: []namedText{{name: "names", text: namesFigures(few, many)}}}, b.restoreNames(ctx)
}

// forgetNames drops the tables of names. The next setup creates them.
func (b *bench) forgetNames(ctx context.Context) error {
	for _, table := range []string{"METRICS_METADATA_UUID", "AMS_CONSUMER_UUID_OWNER"} {
		if _, err := b.phoenix.ExecContext(ctx, `DROP TABLE `+table); err != nil {
			return err
		}
	}
	return nil
}

// restoreNames leaves a later section what the warm-up does: the standard workload's names, and no others.
func (b *bench) restoreNames(ctx context.Context) error {
	if err := b.forgetNames(ctx); err != nil {
		return err
	}
	_, err := b.drain(ctx, b.binary.Path, b.workload(1), standardPartitions)
	return err
}

func (b *bench) costOfNames(ctx context.Context, count int) (cost namesCost, err error) {
	progress("%d new names", count)
	if err := b.forgetNames(ctx); err != nil {
		return cost, err
	}
	w := b.workload(1)
	w.Hosts = 1
	w.Names = count
	s, err := b.drain(ctx, b.binary.Path, w, standardPartitions)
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

func namesFigures(few, many namesCost) string {
	var t targets
	growth := func(measure string, few, many float64, unit string) {
		result := fmt.Sprintf("%.1f and %.1f %s", few, many, unit)
		t.add(measure+", 10,000 and 100,000 new names", result, "≤ 10×", many <= 10*few)
	}
	growth("Time to store", few.storeSeconds, many.storeSeconds, "s")
	growth("Time to start", few.startSeconds, many.startSeconds, "s")
	growth("Memory at start", few.startMiB, many.startMiB, "MiB")
	return fmt.Sprintf("One run of each, on %s.\n\n%s", hardware(), t.table())
}
