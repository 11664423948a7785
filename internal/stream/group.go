package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/health"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/retry"
)

const (
	heartbeatInterval = time.Second
	sessionTimeout    = 10 * time.Second
	// Heartbeats stop when a generation ends, so its work must be committed well within the session timeout.
	rebalanceDrain = sessionTimeout / 2
	// ShutdownDrain is how long the work in hand may take after a signal.
	ShutdownDrain = 10 * time.Second
	// A frozen broker would hold up leaving the group for ever.
	leaveTimeout = 3 * time.Second
)

// Assignment is the partitions that this process owns for one generation of the group.
type Assignment struct {
	chunks     chan kafkamsg.Chunk
	generation *kafka.Generation
	topic      string
	partitions map[int]bool
	// end gives up the partitions, after the work in hand.
	end context.CancelFunc
}

// Chunks delivers each partition in order. It is closed when the partitions must be given up.
func (a *Assignment) Chunks() <-chan kafkamsg.Chunk { return a.chunks }

// Commit stores the next offset of each partition. One goroutine at a time may call it.
func (a *Assignment) Commit(next map[int]int64) error {
	if err := a.generation.CommitOffsets(map[string]map[int]int64{a.topic: next}); err != nil {
		return fmt.Errorf("committing offsets: %w", explain(err))
	}
	return nil
}

// Group is this process's membership of a consumer group.
type Group struct {
	client      *Client
	name, topic string
	board       *health.Board
	log         zerolog.Logger
	current     atomic.Pointer[Assignment]
}

// Group returns a membership that has not joined yet.
func (c *Client) Group(name, topic string, board *health.Board, log zerolog.Logger) *Group {
	return &Group{client: c, name: name, topic: topic, board: board, log: log}
}

// Work deals with an assignment's chunks until they end. Its context ends only when its time to finish is up.
// Whatever it has not committed is delivered again, to this process or another.
type Work func(ctx context.Context, assignment *Assignment) error

// Consume joins the group and calls work for each generation, until ctx ends. Then it lets work finish, and leaves.
// The topic must exist: a missing one empties every member's assignment.
func (g *Group) Consume(ctx context.Context, work Work) error {
	watch := g.board.Watch(health.Kafka)
	defer watch.Drop()
	report := func(err error) {
		if err != nil && ctx.Err() == nil && !isRebalance(err) {
			watch.Set(fmt.Errorf("group %s: %w", g.name, explain(err)))
			retry.Sleep(ctx, time.Second)
		}
	}
	// kafka-go asks only the first broker that accepts a connection, as a frozen one does. So each failure to join
	// starts afresh from the next broker.
	brokers := g.client.config.Brokers
	for ; ctx.Err() == nil; brokers = slices.Concat(brokers[1:], brokers[:1]) {
		group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
			ID: g.name, Brokers: brokers, Dialer: g.client.dialer, Topics: []string{g.topic},
			StartOffset: kafka.FirstOffset, HeartbeatInterval: heartbeatInterval, SessionTimeout: sessionTimeout,
			JoinGroupBackoff: time.Second,
		})
		if err != nil {
			return fmt.Errorf("joining group %s: %w", g.name, err)
		}
		for ctx.Err() == nil && (err == nil || isRebalance(err)) {
			var generation *kafka.Generation
			if generation, err = group.Next(ctx); err == nil {
				watch.Set(nil)
				report(g.serve(ctx, generation, work))
			}
		}
		within(leaveTimeout, func() { _ = group.Close() })
		report(err)
	}
	return nil
}

func isRebalance(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) ||
		errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, context.Canceled)
}

func within(timeout time.Duration, task func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		task()
	}()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}

// serve runs work for one generation, which lasts for as long as the function given to Start.
func (g *Group) serve(shutdown context.Context, generation *kafka.Generation, work Work) error {
	fetching, endFetching := context.WithCancel(shutdown)
	defer endFetching()
	assignment := &Assignment{make(chan kafkamsg.Chunk), generation, g.topic, map[int]bool{}, endFetching}
	f := &fetcher{client: g.client, topic: g.topic, chunks: assignment.chunks, board: g.board, log: g.log}
	var partitions []int
	for _, owned := range generation.Assignments[g.topic] {
		partitions, assignment.partitions[owned.ID] = append(partitions, owned.ID), true
		f.cursors = append(f.cursors, &cursor{position: position{owned.ID, owned.Offset}, watch: g.board.Watch(health.Partition)})
	}
	g.log.Info().Str("topic", g.topic).Ints("partitions", partitions).Int32("generation", generation.ID).Msg("consuming")
	g.current.Store(assignment)
	defer g.current.Store(nil)

	working, abandon := context.WithCancel(context.WithoutCancel(shutdown))
	defer abandon()
	defer context.AfterFunc(shutdown, func() { time.AfterFunc(ShutdownDrain, abandon) })()
	result := make(chan error, 1)
	generation.Start(func(alive context.Context) {
		var helpers sync.WaitGroup
		helpers.Go(func() {
			defer close(assignment.chunks)
			f.run(fetching)
		})
		helpers.Go(func() {
			select {
			case <-alive.Done():
				endFetching()
			case <-fetching.Done():
			}
			if shutdown.Err() != nil { // Heartbeats go on, unless the generation ends too.
				select {
				case <-alive.Done():
				case <-working.Done():
				}
			}
			retry.Sleep(working, rebalanceDrain)
			abandon()
		})
		err := work(working, assignment)
		endFetching()
		abandon()
		helpers.Wait()
		result <- err
	})
	return <-result
}
