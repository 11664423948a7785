package store

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// Filter selects stored rows. In Metric, Host and App, % stands for any text and nothing else is special.
type Filter struct {
	Metric, Host, App string
	// Since is in epoch milliseconds.
	Since int64
	// Limit is the most rows to return.
	Limit int
}

// Found is a stored row, with its names.
type Found struct {
	catalog.Metric
	Host        string
	IsTransient bool
	Time        int64
	timeline.Summary
}

var likeLiterals = strings.NewReplacer(`\`, `\\`, `_`, `\_`)

// matching returns a condition on a column, and adds its parameter to args.
func matching(column, pattern string, args *values) string {
	if !strings.Contains(pattern, "%") {
		*args = append(*args, pattern)
		return column + ` = ?`
	}
	*args = append(*args, likeLiterals.Replace(pattern))
	return column + ` LIKE ?`
}

const selectValues = `SERVER_TIME, METRIC_SUM, METRIC_COUNT, METRIC_MAX, METRIC_MIN, METRICS`

func foundOf(v values, metric catalog.Metric, host string) Found {
	return Found{
		Metric: metric,
		Host:   host,
		Time:   v.integer(0),
		Summary: timeline.Summary{
			Sum:    v.double(1),
			Count:  int(v.integer(2)),
			Max:    v.double(3),
			Min:    v.double(4),
			Points: v.text(5),
		},
	}
}

// Search returns the rows of both data tables that match, sorted by name, app, instance, host and time.
func (s *Store) Search(ctx context.Context, filter Filter) ([]Found, error) {
	var args values
	where := matching("METRIC_NAME", filter.Metric, &args)
	where += ` AND ` + matching("APP_ID", filter.App, &args)
	found, err := s.searchRecords(ctx, filter, where, args)
	if err != nil {
		return nil, err
	}
	where += ` AND ` + matching("HOSTNAME", filter.Host, &args) + ` AND SERVER_TIME >= ?`
	args = append(args, filter.Since)
	sql := `SELECT ` + selectValues + `, METRIC_NAME, APP_ID, INSTANCE_ID, HOSTNAME FROM ` + schema.TransientTable +
		` WHERE ` + where
	found, err = s.appendFound(ctx, found, filter.Limit, sql, args, func(v values) Found {
		row := foundOf(v, catalog.Metric{Name: v.text(6), App: v.text(7), Instance: v.text(8)}, v.text(9))
		row.IsTransient = true
		return row
	})
	slices.SortFunc(found, func(a, b Found) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.App, b.App), cmp.Compare(a.Instance, b.Instance),
			cmp.Compare(a.Host, b.Host), cmp.Compare(a.Time, b.Time))
	})
	return found, err
}

func (s *Store) searchRecords(
	ctx context.Context, filter Filter, metricsWhere string, metricsArgs values,
) ([]Found, error) {
	metrics := map[catalog.MetricUUID]catalog.Metric{}
	var ordered []catalog.MetricRow
	err := s.query(ctx, selectMetrics+` WHERE UUID IS NOT NULL AND `+metricsWhere, metricsArgs, func(v values) {
		row := metricRowOf(v)
		if _, isRepeat := metrics[row.UUID]; !isRepeat {
			metrics[row.UUID] = row.Metric
			ordered = append(ordered, row)
		}
	})
	if err != nil {
		return nil, err
	}
	var args values
	hosts := hostRows{}
	where := matching("HOSTNAME", filter.Host, &args)
	if err := s.query(ctx, selectHosts+` WHERE UUID IS NOT NULL AND `+where, args, hosts.keep); err != nil {
		return nil, err
	}
	hostNames := map[catalog.HostUUID]string{}
	for name, host := range hosts {
		hostNames[host.UUID] = name
	}

	var found []Found
	var keys values
	read := func(v values) Found {
		uuid := v.bytes(6)
		return foundOf(v, metrics[catalog.MetricUUID(uuid[:16])], hostNames[catalog.HostUUID(uuid[16:])])
	}
	flush := func() error {
		if len(keys) == 0 {
			return nil
		}
		sql := `SELECT ` + selectValues + `, UUID FROM ` + schema.RecordTable +
			` WHERE UUID IN (` + placeholders(keys) + `) AND SERVER_TIME >= ?`
		found, err = s.appendFound(ctx, found, filter.Limit, sql, append(keys, filter.Since), read)
		keys = keys[:0]
		return err
	}
	// A collector can drop apps from a host's list for a while. So only a search that is too wide for one query
	// relies on those lists to skip hosts.
	isWide := len(ordered)*len(hosts) > maxKeys
	for _, metric := range ordered {
		for _, host := range hosts {
			if isWide && !host.HasApp(metric.App) {
				continue
			}
			keys = append(keys, slices.Concat(metric.UUID[:], host.UUID[:]))
			if len(keys) < maxKeys {
				continue
			}
			if err := flush(); err != nil {
				return found, err
			}
			if len(found) == filter.Limit {
				return found, nil
			}
		}
	}
	err = flush()
	return found, err
}

func (s *Store) appendFound(
	ctx context.Context, found []Found, limit int, sql string, args values, read func(values) Found,
) ([]Found, error) {
	before := len(found)
	if before == limit {
		return found, nil
	}
	err := s.do(ctx, func(c *session) error {
		found = found[:before]
		return c.query(sql+` LIMIT `+strconv.Itoa(limit-before), args, func(v values) {
			found = append(found, read(v))
		})
	})
	return found, err
}
