package consumer

import (
	"context"

	"ams-consumer/internal/retry"
	"ams-consumer/internal/store"
)

// openPhoenix waits for the tables and loads the catalog, and then keeps probing.
func (c *consumer) openPhoenix(ctx context.Context) error {
	err := retry.Until(ctx, c.phoenixHealth.Watch(), func() error {
		if err := c.createTables(ctx); err != nil {
			return err
		}
		if err := c.probePhoenix(ctx); err != nil {
			return err
		}
		if err := c.openRepair(ctx); err != nil {
			return err
		}
		return c.catalog.Load(ctx)
	})
	if err != nil {
		return err
	}
	c.loading.Set(nil)
	c.phoenixOpen.Reach()
	retry.Every(ctx, probeInterval, c.phoenixHealth.Watch(), c.probePhoenix)
	return nil
}

func (c *consumer) createTables(ctx context.Context) error {
	if c.NoCreate {
		return nil
	}
	created, err := c.phoenix.CreateTables(ctx, c.tables(), c.TableOptions)
	if len(created) > 0 {
		c.log.Info().Strs("tables", created).Msg("created tables")
	}
	return err
}

// probePhoenix leaves a fault in the schema to VerifyTables, which names the table and the remedy.
func (c *consumer) probePhoenix(ctx context.Context) error {
	if err := c.phoenix.Probe(ctx); err != nil && store.KindOf(err) != store.Schema {
		return err
	}
	return c.phoenix.VerifyTables(ctx, c.tables())
}

func (c *consumer) repairCatalog(ctx context.Context) error {
	for retry.Sleep(ctx, c.RepairInterval) {
		err := retry.Until(ctx, c.phoenixHealth.Watch(), func() error {
			repaired, err := c.catalog.Repair(ctx)
			if repaired > 0 {
				c.log.Info().Int("hosts", repaired).Msg("restored apps or UUIDs that were erased")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
