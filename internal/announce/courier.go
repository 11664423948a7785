package announce

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"ams-consumer/internal/collector"
	"ams-consumer/internal/health"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/timeline"
)

const (
	// sweepInterval is how soon a replica finds what another one queued before it died.
	sweepInterval = time.Minute
	// restAfterSweep keeps a steady trickle of new names from scanning the outbox without pause.
	restAfterSweep = 2 * time.Second
)

// courier empties one collector's part of the outbox.
type courier struct {
	name                string
	outbox              Outbox
	client              *collector.Client
	health              *health.Component
	wake                chan struct{}
	announced, failures prometheus.Counter
}

// Run posts announcements until ctx ends. Each collector has its own goroutine, so none waits for another.
func (a *Announcer) Run(ctx context.Context) error {
	var couriers errgroup.Group
	for _, c := range a.collectors {
		couriers.Go(func() error { return c.run(ctx) })
	}
	return couriers.Wait()
}

func (c *courier) run(ctx context.Context) error {
	for {
		if err := retry.Until(ctx, c.health.Watch(), func() error { return c.sweep(ctx) }); err != nil {
			return err
		}
		retry.Sleep(ctx, restAfterSweep)
		select {
		case <-c.wake:
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		}
	}
}

func (c *courier) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) sweep(ctx context.Context) error {
	for after := ""; ; {
		page, err := c.outbox.PendingAnnouncements(ctx, c.name, after)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := c.post(ctx, page); err != nil {
			c.failures.Inc()
			return fmt.Errorf("announcing new names: %w", err)
		}
		if err := c.outbox.FinishAnnouncements(ctx, page); err != nil {
			return err
		}
		after = page[len(page)-1].Subject
	}
}

func (c *courier) post(ctx context.Context, page []Announcement) error {
	var series []string
	for _, announcement := range page {
		series = append(series, announcement.Series)
	}
	slices.Sort(series)
	series = slices.Compact(series) // One series can stand for both a name and a host.
	if err := c.client.Post(ctx, timeline.Wrap(series...)); err != nil {
		return err
	}
	c.announced.Add(float64(len(series)))
	return nil
}
