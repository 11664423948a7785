package store

import (
	"cmp"
	"context"
	"slices"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/schema"
)

var _ catalog.Tables = (*Store)(nil)

const selectMetrics = `SELECT METRIC_NAME, APP_ID, INSTANCE_ID, UUID, UNITS, TYPE, START_TIME,
	SUPPORTS_AGGREGATION, IS_WHITELISTED FROM ` + schema.MetricTable

func metricRowOf(v values) catalog.MetricRow {
	row := catalog.MetricRow{
		Metric:              catalog.Metric{Name: v.text(0), App: v.text(1), Instance: v.text(2)},
		Units:               v.text(4),
		Type:                v.text(5),
		Start:               v.integer(6),
		SupportsAggregation: v.boolean(7),
		Whitelisted:         v.boolean(8),
	}
	copy(row.UUID[:], v.bytes(3))
	return row
}

func appendMetric(dst values, metric catalog.Metric) values {
	return append(dst, metric.Name, orNull(metric.App), orNull(metric.Instance))
}

// ScanMetrics implements catalog.Tables.
func (s *Store) ScanMetrics(ctx context.Context, yield func(catalog.MetricRow)) error {
	return s.query(ctx, selectMetrics+` ORDER BY METRIC_NAME`, nil, func(v values) { yield(metricRowOf(v)) })
}

// CountMetrics implements catalog.Tables.
func (s *Store) CountMetrics(ctx context.Context) (count int, err error) {
	err = s.query(ctx, `SELECT COUNT(*) FROM `+schema.MetricTable, nil, func(v values) {
		count = int(v.integer(0))
	})
	return count, err
}

// ReadMetrics implements catalog.Tables.
func (s *Store) ReadMetrics(
	ctx context.Context, metrics []catalog.Metric,
) (map[catalog.Metric]catalog.MetricRow, error) {
	// Sorting keeps each query's lists of apps and instances short.
	metrics = slices.SortedFunc(slices.Values(metrics), func(a, b catalog.Metric) int {
		return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.App, b.App))
	})
	rows := make(map[catalog.Metric]catalog.MetricRow, len(metrics))
	for len(metrics) > 0 {
		sql, args, count := selectFirstMetrics(metrics)
		metrics = metrics[count:]
		err := s.query(ctx, sql, args, func(v values) {
			row := metricRowOf(v)
			rows[row.Metric] = row
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// selectFirstMetrics returns a query for as many of the leading metrics as one query can take, and their count.
// Phoenix cannot prepare an IN over tuples of parameters, so the query has a list for each column, and Phoenix looks
// up every combination.
func selectFirstMetrics(metrics []catalog.Metric) (sql string, args values, count int) {
	const maxCombinations = 5000
	var names, apps, instances valueSet
	hasInstance := metrics[0].Instance != ""
	for _, metric := range metrics {
		combinations := len(names.list) * len(apps.list) * len(instances.list)
		keys := len(names.list) + len(apps.list) + len(instances.list)
		if (metric.Instance != "") != hasInstance || combinations >= maxCombinations || keys >= maxKeys {
			break
		}
		names.add(metric.Name)
		apps.add(metric.App)
		instances.add(metric.Instance)
		count++
	}
	sql = selectMetrics + ` WHERE METRIC_NAME IN (` + placeholders(names.list) + `)` +
		` AND APP_ID IN (` + placeholders(apps.list) + `)`
	args = slices.Concat(names.list, apps.list)
	if hasInstance {
		sql += ` AND INSTANCE_ID IN (` + placeholders(instances.list) + `)`
		args = append(args, instances.list...)
	} else {
		sql += ` AND INSTANCE_ID IS NULL`
	}
	return sql, args, count
}

// valueSet is the distinct parameters of an IN list.
type valueSet struct {
	list values
	has  map[string]bool
}

func (s *valueSet) add(text string) {
	if s.has == nil {
		s.has = map[string]bool{}
	}
	if !s.has[text] {
		s.has[text] = true
		s.list = append(s.list, text)
	}
}

// InsertMetrics implements catalog.Tables.
func (s *Store) InsertMetrics(ctx context.Context, rows []catalog.MetricRow) error {
	// With ON DUPLICATE KEY, Phoenix pads a bound NULL into spaces or zeros. So each statement names only the columns
	// that its rows have.
	byColumns := map[string][]values{}
	for _, row := range rows {
		columns := `METRIC_NAME, APP_ID, INSTANCE_ID, START_TIME, SUPPORTS_AGGREGATION, IS_WHITELISTED`
		args := append(appendMetric(nil, row.Metric), row.Start, row.SupportsAggregation, row.Whitelisted)
		if row.UUID != (catalog.MetricUUID{}) {
			columns += `, UUID`
			args = append(args, row.UUID[:])
		}
		if row.Units != "" {
			columns += `, UNITS`
			args = append(args, row.Units)
		}
		if row.Type != "" {
			columns += `, TYPE`
			args = append(args, row.Type)
		}
		byColumns[columns] = append(byColumns[columns], args)
	}
	bind := func(args, dst values) values { return append(dst, args...) }
	for columns, group := range byColumns {
		sql := `UPSERT INTO ` + schema.MetricTable + ` (` + columns + `) VALUES (` + placeholders(group[0]) + `)` +
			` ON DUPLICATE KEY IGNORE`
		if err := commitAll(ctx, s, schema.MetricTable, sql, group, bind); err != nil {
			return err
		}
	}
	return nil
}

// UpdateMetrics implements catalog.Tables.
func (s *Store) UpdateMetrics(ctx context.Context, rows []catalog.MetricRow) error {
	const sql = `UPSERT INTO ` + schema.MetricTable + ` (METRIC_NAME, APP_ID, INSTANCE_ID, UNITS, TYPE,
		SUPPORTS_AGGREGATION, IS_WHITELISTED) VALUES (?, ?, ?, ?, ?, ?, ?)`
	return commitAll(ctx, s, schema.MetricTable, sql, rows, func(row catalog.MetricRow, dst values) values {
		dst = appendMetric(dst, row.Metric)
		return append(dst, orNull(row.Units), orNull(row.Type), row.SupportsAggregation, row.Whitelisted)
	})
}

// fillUUID sets the UUID of a row that has none. Its parameters are the all-zero UUID, which like NULL means none, and
// the new UUID.
const fillUUID = `UUID = CASE WHEN UUID IS NULL OR UUID = ? THEN ? ELSE UUID END`

// FillMetricUUIDs implements catalog.Tables.
func (s *Store) FillMetricUUIDs(ctx context.Context, rows []catalog.MetricRow) error {
	const sql = `UPSERT INTO ` + schema.MetricTable + ` (METRIC_NAME, APP_ID, INSTANCE_ID, UUID) VALUES (?, ?, ?, ?)
		ON DUPLICATE KEY UPDATE ` + fillUUID
	var none catalog.MetricUUID
	return commitAll(ctx, s, schema.MetricTable, sql, rows, func(row catalog.MetricRow, dst values) values {
		return append(appendMetric(dst, row.Metric), row.UUID[:], none[:], row.UUID[:])
	})
}
