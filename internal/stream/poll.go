package stream

import (
	"context"
	"slices"
	"time"

	"ams-consumer/internal/retry"
)

const pollInterval = time.Second

// GroupState is what one poll of the brokers says of a group.
type GroupState struct {
	// lags is by partition number, and has no Oldest.
	lags     []Lag
	isStable bool
	// assignment is what this process had before the poll, or nil.
	assignment *Assignment
}

// Poll gives each observer the group's state every second, until ctx ends. It runs apart from the work, so it goes on
// while Phoenix is down.
func (g *Group) Poll(ctx context.Context, observers ...func(GroupState)) {
	watch := g.Health.Watch()
	defer watch.Drop()
	owners := &ownership{watch: g.Health.Watch(), group: g.Name}
	defer owners.watch.Drop()
	for ctx.Err() == nil {
		assignment := g.current.Load()
		state, err := g.client.groupState(ctx, g.Name, g.Topic)
		if ctx.Err() != nil {
			return
		}
		watch.Set(err)
		if err == nil {
			state.assignment = assignment
			owners.update(state)
			for _, observe := range observers {
				observe(state)
			}
		}
		retry.Sleep(ctx, pollInterval)
	}
}

// owns reports whether the partition was assigned to this process.
func (s GroupState) owns(partition int) bool {
	return s.assignment != nil && slices.Contains(s.assignment.partitions, partition)
}
