package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/health"
	"ams-consumer/internal/retry"
)

const (
	heartbeatInterval = time.Second
	sessionTimeout    = 10 * time.Second
	// A frozen broker would hold up leaving the group for ever.
	leaveTimeout = 3 * time.Second
)

// GroupConfig says which consumer group to join, and where to report.
type GroupConfig struct {
	Name, Topic string
	// Health gets the failures of brokers, and PartitionHealth those of single partitions.
	Health, PartitionHealth *health.Component
	Log                     zerolog.Logger
}

// Group is this process's membership of a consumer group.
type Group struct {
	GroupConfig
	client  *Client
	current atomic.Pointer[Assignment]
}

// Group returns a membership that has not joined yet.
func (c *Client) Group(config GroupConfig) *Group {
	return &Group{GroupConfig: config, client: c}
}

// Work deals with an assignment's chunks until they end. Its context ends only when its time to finish is up.
// Whatever it has not committed is delivered again, to this process or another.
type Work func(ctx context.Context, assignment *Assignment) error

// Consume joins the group and calls work for each generation, until ctx ends. Then it lets work finish, and leaves.
// The topic must exist: a missing one empties every member's assignment.
func (g *Group) Consume(ctx context.Context, work Work) error {
	watch := g.Health.Watch()
	defer watch.Drop()
	brokers := g.client.config.Brokers
	for ctx.Err() == nil {
		member, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
			ID:                g.Name,
			Brokers:           brokers,
			Dialer:            g.client.dialer,
			Topics:            []string{g.Topic},
			StartOffset:       kafka.FirstOffset,
			HeartbeatInterval: heartbeatInterval,
			SessionTimeout:    sessionTimeout,
			JoinGroupBackoff:  time.Second,
		})
		if err != nil {
			return fmt.Errorf("joining group %s: %w", g.Name, err)
		}
		joinErr := g.serveGenerations(ctx, member, work, watch)
		leave(member)
		g.report(ctx, watch, joinErr)
		// kafka-go asks only the first broker that accepts a connection, as a frozen one does. So each failure to
		// join starts afresh from the next broker.
		brokers = slices.Concat(brokers[1:], brokers[:1])
	}
	return nil
}

// serveGenerations returns when ctx ends, or when the member cannot join.
func (g *Group) serveGenerations(ctx context.Context, member *kafka.ConsumerGroup, work Work, w *health.Watch) error {
	for ctx.Err() == nil {
		generation, err := member.Next(ctx)
		if isRebalance(err) {
			continue
		}
		if err != nil {
			return err
		}
		w.Set(nil)
		workErr := g.serve(ctx, generation, work)
		g.report(ctx, w, workErr)
	}
	return nil
}

// serve runs work inside a generation, which kafka-go keeps open for as long as the function given to Start runs.
func (g *Group) serve(shutdown context.Context, generation *kafka.Generation, work Work) error {
	assignment := g.newAssignment(generation)
	g.Log.Info().Str("topic", g.Topic).Ints("partitions", assignment.partitions).Int32("generation", generation.ID).
		Msg("consuming")
	g.current.Store(assignment)
	defer g.current.Store(nil)

	result := make(chan error, 1)
	generation.Start(func(heartbeating context.Context) {
		result <- assignment.run(shutdown, heartbeating, work)
	})
	return <-result
}

// report shows a failure, and waits before the next attempt. A rebalance is none.
func (g *Group) report(ctx context.Context, watch *health.Watch, err error) {
	if err == nil || ctx.Err() != nil || isRebalance(err) {
		return
	}
	watch.Set(fmt.Errorf("group %s: %w", g.Name, explain(err)))
	retry.Sleep(ctx, time.Second)
}

func isRebalance(err error) bool {
	return errors.Is(err, kafka.RebalanceInProgress) || errors.Is(err, kafka.IllegalGeneration) ||
		errors.Is(err, kafka.UnknownMemberId) || errors.Is(err, context.Canceled)
}

func leave(member *kafka.ConsumerGroup) {
	left := make(chan struct{})
	go func() {
		defer close(left)
		_ = member.Close() // If the broker is not told, the member's session ends by itself.
	}()
	select {
	case <-left:
	case <-time.After(leaveTimeout):
	}
}
