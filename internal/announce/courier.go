package announce

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"ams-consumer/internal/collector"
	"ams-consumer/internal/retry"
)

const (
	// sweepInterval is how soon a replica finds what another one queued before it died.
	sweepInterval = time.Minute
	// restAfterSweep keeps a steady trickle of new names from scanning the outbox without pause.
	restAfterSweep = 2 * time.Second
	// pagesPerRound is how many pages of the outbox share one wait for the collector's Phoenix commit.
	pagesPerRound = 8
	// longOutage is an outage in which the rows of queued series may have expired.
	longOutage = 10 * time.Minute
)

// courier empties one collector's part of the outbox.
type courier struct {
	Config
	name   string
	client *collector.Client
	cache  *cache
	guard  *guard
	poster *poster
	wake   chan struct{}
}

// round holds what is to be done to the outbox once the posted rows have settled.
type round struct {
	finished []Announcement
	// refused holds the series that go back into the outbox under subjects of their own.
	refused []Announcement
	// withdrawn holds the parcels that cannot teach their subjects. A later series will queue them again.
	withdrawn []parcel
}

// setAside frees a refused parcel's subject for another series, and keeps its own series to be tried again.
func (r *round) setAside(refused parcel, collector string) {
	id := refusedID(&refused.row.Series)
	if refused.Subject == id {
		return
	}
	r.refused = append(r.refused, Announcement{Collector: collector, Subject: id, Series: refused.Series})
	r.withdrawn = append(r.withdrawn, refused)
}

// Run posts announcements until ctx ends. Each collector has its own goroutine, so none waits for another.
func (a *Announcer) Run(ctx context.Context) error {
	var couriers errgroup.Group
	for _, c := range a.couriers {
		couriers.Go(func() error { return c.run(ctx) })
	}
	return couriers.Wait()
}

func (c *courier) run(ctx context.Context) error {
	instanceChecks := time.NewTicker(c.InstanceInterval)
	defer instanceChecks.Stop()
	instanceHealth := c.Health.Watch()
	defer instanceHealth.Drop()
	for {
		start := time.Now()
		if err := retry.Until(ctx, c.Health.Watch(), func() error { return c.sweep(ctx) }); err != nil {
			return err
		}
		if time.Since(start) > longOutage {
			c.cache.empty() // Another replica may have withdrawn subjects that this one queued.
		}
		retry.Sleep(ctx, restAfterSweep)
		select {
		case <-c.wake:
		case <-time.After(sweepInterval):
		case <-ctx.Done():
		case <-instanceChecks.C:
			err := c.restoreInstances(ctx)
			if ctx.Err() == nil {
				instanceHealth.Set(err)
			}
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
	return c.deliverAll(ctx, c.name, func(parcels []parcel) []parcel { return parcels })
}

// deliverAll delivers what choose picks from each page of one part of the outbox.
func (c *courier) deliverAll(ctx context.Context, part string, choose func([]parcel) []parcel) error {
	var current round
	var refusesAll error
	after := ""
	for pages := 1; ; pages++ {
		page, err := c.Tables.PendingAnnouncements(ctx, part, after)
		if err != nil || len(page) == 0 {
			return errors.Join(err, refusesAll, c.conclude(ctx, current))
		}
		after = page[len(page)-1].Subject
		err = c.deliver(ctx, choose(c.open(page)), &current)
		if errors.Is(err, errRefusesAll) {
			refusesAll = err // The next page may prove otherwise.
		} else if err != nil {
			return errors.Join(err, c.conclude(ctx, current))
		}
		if pages%pagesPerRound == 0 {
			if err := c.conclude(ctx, current); err != nil {
				return err
			}
			current = round{}
		}
	}
}

// deliver posts the parcels' rows as they are stored now, and adds the outcomes to the round.
func (c *courier) deliver(ctx context.Context, parcels []parcel, current *round) error {
	parcels = slices.DeleteFunc(parcels, func(p parcel) bool { return c.poster.isResting(&p.row.Series) })
	if err := c.refresh(ctx, parcels); err != nil {
		return err
	}
	var postings []*posting
	byRow := map[RowKey]*posting{} // One row can stand for several subjects.
	for _, p := range parcels {
		key := keyOf(&p.row.Series)
		if !p.hasRow || byRow[key] != nil {
			continue
		}
		plain, err := c.guard.add(p.row)
		if err != nil {
			c.Log.Warn().Err(err).Str("metric", key.Name).Str("host", key.Host).Msg("a stored row cannot be announced")
			continue
		}
		byRow[key] = &posting{series: &p.row.Series, plain: plain}
		postings = append(postings, byRow[key])
	}
	err := c.poster.post(ctx, postings)
	for _, p := range parcels {
		posted := byRow[keyOf(&p.row.Series)]
		switch {
		case posted != nil && posted.refusal != nil && err == nil:
			current.setAside(p, c.name)
		case posted != nil && !posted.isAccepted: // The announcement stays pending.
		case posted != nil && teaches(p.row, p.Subject):
			current.finished = append(current.finished, Announcement{Collector: c.name, Subject: p.Subject})
		default:
			current.withdrawn = append(current.withdrawn, p)
		}
	}
	return err
}

// conclude changes the outbox only after the rows have settled, so that a crash before then repeats the round.
func (c *courier) conclude(ctx context.Context, done round) error {
	if err := c.guard.settle(ctx); err != nil {
		return err
	}
	if err := c.Tables.FinishAnnouncements(ctx, done.finished); err != nil {
		return err
	}
	if err := c.Tables.QueueAnnouncements(ctx, done.refused); err != nil {
		return err
	}
	var withdrawn []Announcement
	for _, p := range done.withdrawn {
		withdrawn = append(withdrawn, p.Announcement)
	}
	err := c.Tables.WithdrawAnnouncements(ctx, withdrawn)
	for _, p := range done.withdrawn {
		c.cache.release(&p.row.Series)
	}
	return err
}
