package catalog

import (
	"context"
	"fmt"
)

// Repair restores the apps and UUIDs that a collector has erased from host rows, and returns how many rows it mended.
// It also forgets the hosts and metrics whose rows were deleted, so that their next series records them again.
func (c *Catalog) Repair(ctx context.Context) (int, error) {
	// The slow reads come before the lock. Acting on a stale one only repeats a write.
	knownNames := c.Names()
	storedNames, err := c.tables.CountMetrics(ctx)
	if err != nil {
		return 0, fmt.Errorf("counting metric names: %w", err)
	}
	stored, err := c.tables.AllHosts(ctx)
	if err != nil {
		return 0, fmt.Errorf("reading hosts: %w", err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var damaged []HostRow
	for name, known := range c.hosts {
		switch row, exists := stored[name]; {
		case !exists:
			delete(c.hosts, name)
		case row.covers(known):
			c.hosts[name] = row
		default:
			damaged = append(damaged, known)
		}
	}
	if err := c.registerHosts(ctx, damaged); err != nil {
		return 0, fmt.Errorf("repairing hosts: %w", err)
	}
	if storedNames < knownNames {
		err = c.loadMetrics(ctx)
	}
	return len(damaged), err
}
