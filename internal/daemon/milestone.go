package daemon

import "context"

// Milestone is a point in a service's start that other tasks wait for.
type Milestone chan struct{}

// NewMilestone returns one that is not reached yet.
func NewMilestone() Milestone { return make(Milestone) }

// Reach lets the waiting tasks start. It may be called once.
func (m Milestone) Reach() { close(m) }

// Then returns a task that waits for the milestone, and then runs task.
func (m Milestone) Then(task Task) Task {
	return func(ctx context.Context) error {
		select {
		case <-m:
			return task(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
