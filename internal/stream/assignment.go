package stream

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/kafkamsg"
)

const (
	// Heartbeats stop when a generation ends, so its offsets must be committed well within the session timeout.
	rebalanceDrain = sessionTimeout / 2
	// ShutdownDrain is how long the work in hand may take after a signal. Heartbeats go on meanwhile.
	ShutdownDrain = 10 * time.Second
)

// Assignment is the partitions that this process owns for one generation of the group.
type Assignment struct {
	generation *kafka.Generation
	topic      string
	partitions []int
	fetcher    *fetcher
	chunks     chan kafkamsg.Chunk

	// fetching ends when the partitions must be given up, and working when the time to finish with them is up.
	fetching, working         context.Context
	stopFetching, stopWorking context.CancelFunc
}

func (g *Group) newAssignment(generation *kafka.Generation) *Assignment {
	a := &Assignment{generation: generation, topic: g.Topic, chunks: make(chan kafkamsg.Chunk)}
	a.working, a.stopWorking = context.WithCancel(context.Background())
	a.fetching, a.stopFetching = context.WithCancel(a.working)
	a.fetcher = &fetcher{client: g.client, topic: g.Topic, chunks: a.chunks, health: g.Health, log: g.Log}
	for _, owned := range generation.Assignments[g.Topic] {
		a.partitions = append(a.partitions, owned.ID)
		a.fetcher.cursors = append(a.fetcher.cursors, &cursor{
			position: position{partition: owned.ID, offset: owned.Offset},
			watch:    g.PartitionHealth.Watch(),
			paused:   make(chan struct{}, 1),
		})
	}
	return a
}

// Chunks delivers each partition in order. It is closed when the partitions must be given up.
func (a *Assignment) Chunks() <-chan kafkamsg.Chunk { return a.chunks }

// Pause stops the chunks of one partition until Resume. The others go on.
func (a *Assignment) Pause(partition int) { a.cursor(partition).pause() }

// Resume undoes Pause.
func (a *Assignment) Resume(partition int) { a.cursor(partition).isPaused.Store(false) }

func (a *Assignment) cursor(partition int) *cursor {
	return a.fetcher.cursors[slices.Index(a.partitions, partition)]
}

// CommitOffsets stores the next offset of each partition. One goroutine at a time may call it.
func (a *Assignment) CommitOffsets(next map[int]int64) error {
	if len(next) == 0 {
		return nil
	}
	if err := a.generation.CommitOffsets(map[string]map[int]int64{a.topic: next}); err != nil {
		return fmt.Errorf("committing offsets: %w", explain(err))
	}
	return nil
}

// run fetches and works until the process shuts down, the heartbeats stop or work returns.
func (a *Assignment) run(shutdown, heartbeating context.Context, work Work) error {
	ignoreShutdown := context.AfterFunc(shutdown, func() { a.drain(ShutdownDrain) })
	defer ignoreShutdown()
	ignoreRebalance := context.AfterFunc(heartbeating, func() { a.drain(rebalanceDrain) })
	defer ignoreRebalance()

	var fetching sync.WaitGroup
	fetching.Go(func() {
		defer close(a.chunks)
		a.fetcher.run(a.fetching)
	})
	err := work(a.working, a)
	a.stopWorking()
	fetching.Wait()
	return err
}

// drain stops fetching now, and abandons the work in hand after limit. Of several limits, the first to pass counts.
func (a *Assignment) drain(limit time.Duration) {
	a.stopFetching()
	time.AfterFunc(limit, a.stopWorking)
}
