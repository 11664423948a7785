package store

import (
	"context"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/timeline"
)

// Row is a series to store. A transient one has no use for its UUID.
type Row struct {
	UUID   catalog.UUID
	Series *timeline.Series
}

// Size is about what the row adds to a commit, for MaxCommitBytes.
func (r Row) Size() int {
	s := r.Series
	return len(s.Points) + len(s.Name) + len(s.Host) + len(s.App) + len(s.Instance)
}

const (
	upsertRecord = `UPSERT INTO ` + RecordTable + ` (UUID, SERVER_TIME, METRIC_SUM, METRIC_COUNT, METRIC_MAX, METRIC_MIN, METRICS)
		VALUES (?, ?, ?, ?, ?, ?, ?)`
	upsertTransient = `UPSERT INTO ` + TransientTable + ` (METRIC_NAME, HOSTNAME, APP_ID, INSTANCE_ID, UNITS,
		SERVER_TIME, METRIC_SUM, METRIC_COUNT, METRIC_MAX, METRIC_MIN, METRICS) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
)

// WriteRecords stores rows in one commit. Of two with the same key, the later one stands.
func (s *Store) WriteRecords(ctx context.Context, rows []Row) error {
	return s.commit(ctx, RecordTable, upsertRecord, len(rows), func(i int, dst values) values {
		return appendValues(append(dst, rows[i].UUID[:]), rows[i].Series)
	})
}

// WriteTransient is WriteRecords for transient series.
func (s *Store) WriteTransient(ctx context.Context, rows []Row) error {
	return s.commit(ctx, TransientTable, upsertTransient, len(rows), func(i int, dst values) values {
		series := rows[i].Series
		return appendValues(append(dst, series.Name, series.Host, series.App, orNull(series.Instance), orNull(series.Units)), series)
	})
}

func appendValues(dst values, series *timeline.Series) values {
	return append(dst, series.Start, series.Sum, int64(series.Count), series.Max, series.Min, series.Points)
}
