package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// MemoryTables is Tables that start empty and are kept nowhere, for a dry run. One goroutine owns it.
type MemoryTables struct {
	Metrics       map[Metric]MetricRow
	Hosts         map[string]HostRow
	InstanceHosts map[InstanceHost]bool
	owners        map[string]Metric
}

// NewMemoryTables returns empty tables.
func NewMemoryTables() *MemoryTables {
	return &MemoryTables{
		Metrics:       map[Metric]MetricRow{},
		Hosts:         map[string]HostRow{},
		InstanceHosts: map[InstanceHost]bool{},
		owners:        map[string]Metric{},
	}
}

func pick[K comparable, V MetricRow | HostRow](rows map[K]V, keys []K) map[K]V {
	picked := make(map[K]V, len(keys))
	for _, key := range keys {
		if row, ok := rows[key]; ok {
			picked[key] = row
		}
	}
	return picked
}

// ScanMetrics implements Tables.
func (s *MemoryTables) ScanMetrics(_ context.Context, yield func(MetricRow)) error {
	for _, row := range s.Metrics {
		yield(row)
	}
	return nil
}

// CountMetrics implements Tables.
func (s *MemoryTables) CountMetrics(context.Context) (int, error) { return len(s.Metrics), nil }

// ReadMetrics implements Tables.
func (s *MemoryTables) ReadMetrics(_ context.Context, metrics []Metric) (map[Metric]MetricRow, error) {
	return pick(s.Metrics, metrics), nil
}

// InsertMetrics implements Tables.
func (s *MemoryTables) InsertMetrics(_ context.Context, rows []MetricRow) error {
	for _, row := range rows {
		s.Metrics[row.Metric] = cmp.Or(s.Metrics[row.Metric], row)
	}
	return nil
}

// UpdateMetrics implements Tables.
func (s *MemoryTables) UpdateMetrics(_ context.Context, rows []MetricRow) error {
	for _, row := range rows {
		row.UUID = s.Metrics[row.Metric].UUID
		row.Start = s.Metrics[row.Metric].Start
		s.Metrics[row.Metric] = row
	}
	return nil
}

// FillMetricUUIDs implements Tables.
func (s *MemoryTables) FillMetricUUIDs(_ context.Context, rows []MetricRow) error {
	for _, row := range rows {
		stored := s.Metrics[row.Metric]
		stored.UUID = cmp.Or(stored.UUID, row.UUID)
		s.Metrics[row.Metric] = stored
	}
	return nil
}

// AllHosts implements Tables.
func (s *MemoryTables) AllHosts(context.Context) (map[string]HostRow, error) {
	return maps.Clone(s.Hosts), nil
}

// ReadHosts implements Tables.
func (s *MemoryTables) ReadHosts(_ context.Context, names []string) (map[string]HostRow, error) {
	return pick(s.Hosts, names), nil
}

// HostsWithUUIDs implements Tables.
func (s *MemoryTables) HostsWithUUIDs(_ context.Context, uuids []HostUUID) (map[string]HostRow, error) {
	holders := map[string]HostRow{}
	for name, row := range s.Hosts {
		if slices.Contains(uuids, row.UUID) {
			holders[name] = row
		}
	}
	return holders, nil
}

// ChangeHosts implements Tables.
func (s *MemoryTables) ChangeHosts(_ context.Context, changes []HostChange) error {
	for _, change := range changes {
		row := change.To
		stored := s.Hosts[row.Name]
		row.UUID = cmp.Or(stored.UUID, row.UUID)
		if stored.Apps != change.FromApps {
			row.Apps = stored.Apps
		}
		s.Hosts[row.Name] = row
	}
	return nil
}

// InsertInstanceHosts implements Tables.
func (s *MemoryTables) InsertInstanceHosts(_ context.Context, rows []InstanceHost) error {
	for _, row := range rows {
		s.InstanceHosts[row] = true
	}
	return nil
}

// ClaimUUIDs implements Tables.
func (s *MemoryTables) ClaimUUIDs(_ context.Context, claims []Claim) (map[string]Metric, error) {
	for _, claim := range claims {
		s.owners[claim.UUID] = cmp.Or(s.owners[claim.UUID], claim.Owner)
	}
	return s.owners, nil
}
