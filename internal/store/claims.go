package store

import (
	"context"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/schema"
)

// ClaimUUIDs implements catalog.Tables.
func (s *Store) ClaimUUIDs(ctx context.Context, claims []catalog.Claim) (map[string]catalog.Metric, error) {
	const sql = `UPSERT INTO ` + schema.OwnerTable + ` (UUID, NAME, APP_ID, INSTANCE_ID) VALUES (?, ?, ?, ?)
		ON DUPLICATE KEY IGNORE`
	const selectOwners = `SELECT UUID, NAME, APP_ID, INSTANCE_ID FROM ` + schema.OwnerTable + ` WHERE UUID IN (%s)`
	err := commitAll(ctx, s, schema.OwnerTable, sql, claims, func(claim catalog.Claim, dst values) values {
		return appendMetric(append(dst, claim.UUID), claim.Owner)
	})
	if err != nil {
		return nil, err
	}
	var keys values
	for _, claim := range claims {
		keys = append(keys, claim.UUID)
	}
	owners := make(map[string]catalog.Metric, len(claims))
	err = s.queryIn(ctx, selectOwners, keys, func(v values) {
		owners[v.text(0)] = catalog.Metric{Name: v.text(1), App: v.text(2), Instance: v.text(3)}
	})
	return owners, err
}
