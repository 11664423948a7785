package store

import (
	"cmp"
	"context"
	"database/sql/driver"
	"slices"

	"ams-consumer/internal/catalog"
)

var _ catalog.Tables = (*Store)(nil)

const selectMetrics = `SELECT METRIC_NAME, APP_ID, INSTANCE_ID, UUID, UNITS, TYPE, START_TIME, SUPPORTS_AGGREGATION, IS_WHITELISTED
	FROM ` + MetricTable

func metricRowOf(v values) catalog.MetricRow {
	row := catalog.MetricRow{
		Metric: catalog.Metric{Name: v.text(0), App: v.text(1), Instance: v.text(2)},
		Units:  v.text(4), Type: v.text(5), Start: v.integer(6), SupportsAggregation: v.boolean(7), Whitelisted: v.boolean(8),
	}
	copy(row.UUID[:], v.bytes(3))
	return row
}

func appendMetric(dst values, metric catalog.Metric) values {
	return append(dst, metric.Name, orNull(metric.App), orNull(metric.Instance))
}

func appendTraits(dst values, row catalog.MetricRow) values {
	return append(dst, orNull(row.Units), orNull(row.Type), row.SupportsAggregation, row.Whitelisted)
}

// ScanMetrics implements catalog.Tables.
func (s *Store) ScanMetrics(ctx context.Context, yield func(catalog.MetricRow)) error {
	return s.query(ctx, selectMetrics, nil, func(v values) { yield(metricRowOf(v)) })
}

// CountMetrics implements catalog.Tables.
func (s *Store) CountMetrics(ctx context.Context) (count int, err error) {
	err = s.query(ctx, `SELECT COUNT(*) FROM `+MetricTable, nil, func(v values) { count = int(v.integer(0)) })
	return count, err
}

// ReadMetrics implements catalog.Tables.
func (s *Store) ReadMetrics(ctx context.Context, metrics []catalog.Metric) (map[catalog.Metric]catalog.MetricRow, error) {
	// Phoenix cannot prepare an IN over pairs of parameters, so there is a list for each column, and it looks up every
	// combination. Sorting keeps the lists of apps and instances short.
	const mostCombinations = 5000
	metrics = slices.SortedFunc(slices.Values(metrics), func(a, b catalog.Metric) int {
		return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.App, b.App))
	})
	rows := make(map[catalog.Metric]catalog.MetricRow, len(metrics))
	for len(metrics) > 0 {
		var names, apps, instances valueSet
		hasInstance := metrics[0].Instance != ""
		for len(metrics) > 0 && (metrics[0].Instance != "") == hasInstance &&
			len(names.list)*len(apps.list)*len(instances.list) < mostCombinations && len(names.list)+len(apps.list)+len(instances.list) < mostKeys {
			names.add(metrics[0].Name)
			apps.add(metrics[0].App)
			instances.add(metrics[0].Instance)
			metrics = metrics[1:]
		}
		sql := selectMetrics + ` WHERE METRIC_NAME IN (` + placeholders(names.list) + `) AND APP_ID IN (` + placeholders(apps.list) + `) AND INSTANCE_ID `
		args := slices.Concat(names.list, apps.list)
		if hasInstance {
			sql, args = sql+`IN (`+placeholders(instances.list)+`)`, append(args, instances.list...)
		} else {
			sql += `IS NULL`
		}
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
		s.has[text], s.list = true, append(s.list, text)
	}
}

// InsertMetrics implements catalog.Tables.
func (s *Store) InsertMetrics(ctx context.Context, rows []catalog.MetricRow) error {
	const sql = `UPSERT INTO ` + MetricTable + ` (METRIC_NAME, APP_ID, INSTANCE_ID, UNITS, TYPE, SUPPORTS_AGGREGATION,
		IS_WHITELISTED, START_TIME, UUID) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON DUPLICATE KEY IGNORE`
	return commitAll(ctx, s, MetricTable, sql, rows, func(row catalog.MetricRow, dst values) values {
		var uuid driver.Value
		if row.UUID != (catalog.MetricUUID{}) {
			uuid = row.UUID[:]
		}
		return append(appendTraits(appendMetric(dst, row.Metric), row), row.Start, uuid)
	})
}

// UpdateMetrics implements catalog.Tables.
func (s *Store) UpdateMetrics(ctx context.Context, rows []catalog.MetricRow) error {
	const sql = `UPSERT INTO ` + MetricTable + ` (METRIC_NAME, APP_ID, INSTANCE_ID, UNITS, TYPE, SUPPORTS_AGGREGATION,
		IS_WHITELISTED) VALUES (?, ?, ?, ?, ?, ?, ?)`
	return commitAll(ctx, s, MetricTable, sql, rows, func(row catalog.MetricRow, dst values) values {
		return appendTraits(appendMetric(dst, row.Metric), row)
	})
}

// fillUUID binds the all-zero UUID, which also means none, and then the new one.
const fillUUID = `UUID = CASE WHEN UUID IS NULL OR UUID = ? THEN ? ELSE UUID END`

// FillMetricUUIDs implements catalog.Tables.
func (s *Store) FillMetricUUIDs(ctx context.Context, rows []catalog.MetricRow) error {
	const sql = `UPSERT INTO ` + MetricTable + ` (METRIC_NAME, APP_ID, INSTANCE_ID, UUID) VALUES (?, ?, ?, ?)
		ON DUPLICATE KEY UPDATE ` + fillUUID
	var none catalog.MetricUUID
	return commitAll(ctx, s, MetricTable, sql, rows, func(row catalog.MetricRow, dst values) values {
		return append(appendMetric(dst, row.Metric), row.UUID[:], none[:], row.UUID[:])
	})
}

const selectHosts = `SELECT HOSTNAME, UUID, APP_IDS FROM ` + HostTable

type hostRows map[string]catalog.HostRow

func (rows hostRows) keep(v values) {
	row := catalog.HostRow{Name: v.text(0), Apps: v.text(2)}
	copy(row.UUID[:], v.bytes(1))
	rows[row.Name] = row
}

// AllHosts implements catalog.Tables.
func (s *Store) AllHosts(ctx context.Context) (map[string]catalog.HostRow, error) {
	rows := hostRows{}
	return rows, s.query(ctx, selectHosts, nil, rows.keep)
}

// ReadHosts implements catalog.Tables.
func (s *Store) ReadHosts(ctx context.Context, names []string) (map[string]catalog.HostRow, error) {
	var keys values
	for _, name := range names {
		keys = append(keys, name)
	}
	rows := hostRows{}
	return rows, s.queryIn(ctx, selectHosts+` WHERE HOSTNAME IN (%s)`, keys, rows.keep)
}

// HostsWithUUIDs implements catalog.Tables.
func (s *Store) HostsWithUUIDs(ctx context.Context, uuids []catalog.HostUUID) (map[string]catalog.HostRow, error) {
	var keys values
	for _, uuid := range uuids {
		keys = append(keys, uuid[:])
	}
	rows := hostRows{}
	return rows, s.queryIn(ctx, selectHosts+` WHERE UUID IN (%s)`, keys, rows.keep)
}

// ChangeHosts implements catalog.Tables.
func (s *Store) ChangeHosts(ctx context.Context, changes []catalog.HostChange) error {
	// A comma goes before both sides of the comparison, because an empty string is NULL and equals nothing.
	const sql = `UPSERT INTO ` + HostTable + ` (HOSTNAME, UUID, APP_IDS) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE ` + fillUUID +
		`, APP_IDS = CASE WHEN APP_IDS IS NULL OR ',' || APP_IDS = ? THEN ? ELSE APP_IDS END`
	var none catalog.HostUUID
	return commitAll(ctx, s, HostTable, sql, changes, func(change catalog.HostChange, dst values) values {
		to := change.To
		apps := to.Apps
		if apps == "" { // The only app was all commas, and CASE cannot give a bound NULL.
			apps = ","
		}
		return append(dst, to.Name, to.UUID[:], apps, none[:], to.UUID[:], ","+change.FromApps, apps)
	})
}

// InsertInstanceHosts implements catalog.Tables.
func (s *Store) InsertInstanceHosts(ctx context.Context, rows []catalog.InstanceHost) error {
	const sql = `UPSERT INTO ` + InstanceHostTable + ` (INSTANCE_ID, HOSTNAME) VALUES (?, ?)`
	return commitAll(ctx, s, InstanceHostTable, sql, rows, func(row catalog.InstanceHost, dst values) values {
		return append(dst, row.Instance, row.Host)
	})
}

// ClaimUUIDs implements catalog.Tables.
func (s *Store) ClaimUUIDs(ctx context.Context, claims []catalog.Claim) (map[string]catalog.Metric, error) {
	const sql = `UPSERT INTO ` + OwnerTable + ` (UUID, NAME, APP_ID, INSTANCE_ID) VALUES (?, ?, ?, ?) ON DUPLICATE KEY IGNORE`
	err := commitAll(ctx, s, OwnerTable, sql, claims, func(claim catalog.Claim, dst values) values {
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
	return owners, s.queryIn(ctx, `SELECT UUID, NAME, APP_ID, INSTANCE_ID FROM `+OwnerTable+` WHERE UUID IN (%s)`, keys, func(v values) {
		owners[v.text(0)] = catalog.Metric{Name: v.text(1), App: v.text(2), Instance: v.text(3)}
	})
}
