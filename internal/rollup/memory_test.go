package rollup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/schema"
)

type rowKey struct {
	uuid string
	time int64
}

// memoryTables stands in for Phoenix where only the arithmetic is under test.
type memoryTables struct {
	metrics []catalog.MetricRow
	hosts   []catalog.HostRow

	mu   sync.Mutex
	rows map[string]map[rowKey]Row
}

func (m *memoryTables) Shapes(_ context.Context, tables []schema.Table) ([]schema.Shape, error) {
	var shapes []schema.Shape
	for _, table := range tables {
		shapes = append(shapes, schema.Shape{Table: table})
	}
	return shapes, nil
}

func (m *memoryTables) ScanMetrics(_ context.Context, yield func(catalog.MetricRow)) error {
	byName := func(a, b catalog.MetricRow) int { return cmp.Compare(a.Name, b.Name) }
	for _, row := range slices.SortedFunc(slices.Values(m.metrics), byName) {
		yield(row)
	}
	return nil
}

func (m *memoryTables) ScanHosts(_ context.Context, yield func(catalog.HostRow)) error {
	for _, row := range m.hosts {
		yield(row)
	}
	return nil
}

// sorted returns a table's rows in key order.
func (m *memoryTables) sorted(table string) []Row {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.rows[table]), func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.UUID, b.UUID), cmp.Compare(a.Time, b.Time))
	})
}

func (m *memoryTables) ReadRollupSource(_ context.Context, page Page) ([]Row, error) {
	rows := slices.DeleteFunc(m.sorted(page.Table), func(row Row) bool {
		return row.UUID < page.FromUUID || !page.Span.has(row.Time)
	})
	return rows[:min(len(rows), page.Limit)], nil
}

func (m *memoryTables) RollupStamps(_ context.Context, table string, span Span) ([]int64, error) {
	var stamps []int64
	for _, row := range m.sorted(table) {
		if span.has(row.Time) {
			stamps = append(stamps, row.Time)
		}
	}
	return stamps, nil
}

func (m *memoryTables) WriteRollups(_ context.Context, table string, rows []Row) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rows == nil {
		m.rows = map[string]map[rowKey]Row{}
	}
	if m.rows[table] == nil {
		m.rows[table] = map[rowKey]Row{}
	}
	for _, row := range rows {
		m.rows[table][rowKey{uuid: row.UUID, time: row.Time}] = row
	}
	return nil
}
