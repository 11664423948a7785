package announce

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"ams-consumer/internal/collector"
)

// instanceRoster is the COLLECTOR of the outbox rows that keep one series for each instance and host. No collector has
// this name, so the rows stay pending.
const instanceRoster = "/instances"

// restoreInstances posts a series for each instance and host that the collector does not list, as after its restart.
func (c *courier) restoreInstances(ctx context.Context) error {
	roster, err := c.Tables.PendingAnnouncements(ctx, instanceRoster, "")
	if err != nil || len(roster) == 0 {
		return err
	}
	listed, err := c.listInstances(ctx, roster)
	if err != nil || len(listed) == 0 {
		return err
	}
	isListed := func(p parcel) bool { return listed[collector.InstanceHost{Instance: p.row.Instance, Host: p.row.Host}] }
	return c.deliverAll(ctx, instanceRoster, func(page []parcel) []parcel { return slices.DeleteFunc(page, isListed) })
}

// listInstances returns what the collector lists. A collector lists nothing after a restart, and never does without
// support.multiple.clusters. Posting it a few of the roster's series tells the two apart.
func (c *courier) listInstances(ctx context.Context, roster []Announcement) (map[collector.InstanceHost]bool, error) {
	const probeSize = 3
	listed, err := c.client.Instances(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing instances: %w", err)
	}
	if len(listed) > 0 {
		return listed, nil
	}
	from := rand.IntN(max(1, len(roster)-probeSize+1))
	probe := roster[from:min(len(roster), from+probeSize)]
	var current round
	postErr := c.deliver(ctx, c.open(probe), &current)
	if err := c.conclude(ctx, current); err != nil {
		return nil, err
	}
	if postErr != nil {
		return nil, postErr
	}
	return c.client.Instances(ctx)
}
