package rollup

import (
	"context"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/schema"
)

// Tables is Phoenix, as a recomputation sees it.
type Tables interface {
	Shapes(ctx context.Context, tables []schema.Table) ([]schema.Shape, error)
	// ScanMetrics yields the rows of one name together. It may start again from the first.
	ScanMetrics(ctx context.Context, yield func(catalog.MetricRow)) error
	ScanHosts(ctx context.Context, yield func(catalog.HostRow)) error

	// ReadRollupSource returns the first rows of a page, in key order.
	ReadRollupSource(ctx context.Context, page Page) ([]Row, error)
	// RollupStamps returns the distinct times of a table's rows in a span.
	RollupStamps(ctx context.Context, table string, span Span) ([]int64, error)
	WriteRollups(ctx context.Context, table string, rows []Row) error
}

// Page selects some rows of the record table or of a rollup table.
type Page struct {
	Table string
	Span  Span
	// FromUUID is empty for the first page.
	FromUUID string
	Limit    int
}

// Survey returns the settings as far as the tables that exist allow.
func Survey(ctx context.Context, tables Tables, settings Settings) (Settings, error) {
	shapes, err := tables.Shapes(ctx, schema.Rollups)
	if err != nil {
		return Settings{}, err
	}
	return settings.Within(shapes), nil
}

// commitRows is how many rows go in one Phoenix commit.
const commitRows = 4000

// output collects one table's new rows, and writes them a Phoenix commit at a time. It keeps the first error, and then
// drops what it is given.
type output struct {
	write func(rows []Row) error
	rows  []Row

	written int
	err     error
}

func (o *output) add(row Row) {
	if !row.isStorable() {
		return
	}
	o.rows = append(o.rows, row)
	if len(o.rows) == commitRows {
		o.flush()
	}
}

func (o *output) flush() {
	if o.err == nil && len(o.rows) > 0 {
		o.err = o.write(o.rows)
		o.written += len(o.rows)
	}
	o.rows = o.rows[:0]
}
