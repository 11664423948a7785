package catalog

import (
	"cmp"
	"context"
	"fmt"
	"unique"

	"ams-consumer/internal/timeline"
)

// metricIndex holds up to millions of metrics, so an entry is small: one string, a UUID and shared traits.
type metricIndex struct {
	known map[string]knownMetric
	taken map[MetricUUID]struct{}
	// key is scratch space for lookups.
	key *[]byte
}

type knownMetric struct {
	uuid   MetricUUID
	traits unique.Handle[traits]
}

// traits are the columns that a later series updates.
type traits struct {
	units, kind                      string
	supportsAggregation, whitelisted bool
}

func (r MetricRow) traits() traits {
	return traits{units: r.Units, kind: r.Type, supportsAggregation: r.SupportsAggregation, whitelisted: r.Whitelisted}
}

func newMetricIndex() metricIndex {
	return metricIndex{known: map[string]knownMetric{}, taken: map[MetricUUID]struct{}{}, key: new([]byte)}
}

func (x metricIndex) keyOf(m Metric) []byte {
	key := (*x.key)[:0]
	key = append(key, m.Name...)
	key = append(key, 0)
	key = append(key, m.App...)
	key = append(key, 0)
	key = append(key, m.Instance...)
	*x.key = key
	return key
}

func (x metricIndex) lookup(m Metric) (knownMetric, bool) {
	metric, ok := x.known[string(x.keyOf(m))]
	return metric, ok
}

func (x metricIndex) remember(row MetricRow) {
	x.known[string(x.keyOf(row.Metric))] = knownMetric{uuid: row.UUID, traits: unique.Make(row.traits())}
	x.taken[row.UUID] = struct{}{}
}

// metricChange is the row that a series would create, and what it means for a row that exists.
type metricChange struct {
	MetricRow
	isStub, needsUUID bool
}

func changeOf(s *Sighting) metricChange {
	row := MetricRow{Metric: MetricOf(s.Series), Type: "UNDEFINED", SupportsAggregation: true}
	if !s.Verdict.Stub {
		row.Units = s.Series.Units
		row.Type = s.Series.Type
		row.Start = s.Series.Start
		row.SupportsAggregation = !s.Series.SkipAggregation
		row.Whitelisted = s.Verdict.Accepted
	}
	return metricChange{MetricRow: row, isStub: s.Verdict.Stub, needsUUID: !s.Verdict.Transient}
}

// applyTo returns row as a later series leaves it.
func (c metricChange) applyTo(row MetricRow) MetricRow {
	if !c.isStub {
		row.Units = cmp.Or(c.Units, row.Units)
		row.Type = cmp.Or(c.Type, row.Type)
		row.SupportsAggregation = c.SupportsAggregation
		row.Whitelisted = c.Whitelisted
	}
	return row
}

func (c metricChange) alters(metric knownMetric) bool {
	if c.needsUUID && metric.uuid == (MetricUUID{}) {
		return true
	}
	old := metric.traits.Value()
	row := MetricRow{
		Units:               old.units,
		Type:                old.kind,
		SupportsAggregation: old.supportsAggregation,
		Whitelisted:         old.whitelisted,
	}
	return c.applyTo(row).traits() != old
}

// registerMetrics inserts each row if it is absent, then reads what is there: a UUID that a collector or another
// replica stored first is the one that counts.
func (c *Catalog) registerMetrics(ctx context.Context, changes []metricChange) error {
	rows, err := c.withMetricUUIDs(ctx, changes)
	if err != nil {
		return err
	}
	if err := c.tables.InsertMetrics(ctx, rows); err != nil {
		return err
	}
	stored, err := c.readMetrics(ctx, rows)
	if err != nil {
		return err
	}
	var updates, gaps []MetricRow
	for i, row := range rows {
		old := stored[row.Metric]
		if updated := changes[i].applyTo(old); updated != old {
			updates = append(updates, updated)
		}
		if old.UUID == (MetricUUID{}) && row.UUID != old.UUID {
			gaps = append(gaps, row)
		}
	}
	if err := c.tables.UpdateMetrics(ctx, updates); err != nil {
		return err
	}
	if err := c.tables.FillMetricUUIDs(ctx, gaps); err != nil {
		return err
	}
	filled, err := c.readMetrics(ctx, gaps)
	if err != nil {
		return err
	}
	for _, change := range changes {
		row := change.applyTo(cmp.Or(filled[change.Metric], stored[change.Metric]))
		if change.needsUUID && row.UUID == (MetricUUID{}) {
			return fmt.Errorf("the UUID of %s was committed but does not read back", timeline.Excerpt(row.Name))
		}
		c.metrics.remember(row)
	}
	c.names.Store(int64(len(c.metrics.known)))
	return nil
}

func (c *Catalog) withMetricUUIDs(ctx context.Context, changes []metricChange) ([]MetricRow, error) {
	rows := make([]MetricRow, len(changes))
	var claimants []Metric
	for i, change := range changes {
		known, _ := c.metrics.lookup(change.Metric)
		rows[i] = change.MetricRow
		rows[i].UUID = known.uuid
		if change.needsUUID && known.uuid == (MetricUUID{}) {
			claimants = append(claimants, change.Metric)
		}
	}
	rivals := func(candidates map[Metric]MetricUUID) (map[Metric]bool, error) {
		beaten := map[Metric]bool{}
		for metric, uuid := range candidates {
			if _, taken := c.metrics.taken[uuid]; taken {
				beaten[metric] = true
			}
		}
		return beaten, nil
	}
	won, err := claimer[MetricUUID]{tables: c.tables, hash: hashMetric, rivals: rivals}.claim(ctx, claimants)
	for i := range rows {
		rows[i].UUID = cmp.Or(rows[i].UUID, won[rows[i].Metric])
	}
	return rows, err
}

func (c *Catalog) readMetrics(ctx context.Context, rows []MetricRow) (map[Metric]MetricRow, error) {
	metrics := make([]Metric, len(rows))
	for i, row := range rows {
		metrics[i] = row.Metric
	}
	stored, err := c.tables.ReadMetrics(ctx, metrics)
	if err != nil {
		return nil, err
	}
	for _, metric := range metrics {
		if _, ok := stored[metric]; !ok {
			name := timeline.Excerpt(metric.Name)
			return nil, fmt.Errorf("the metadata of %s was committed but does not read back", name)
		}
	}
	return stored, nil
}
