package store

import (
	"context"
	"encoding/binary"
	"slices"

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
	order := inKeyOrder(rows)
	return s.commit(ctx, RecordTable, upsertRecord, len(rows), func(i int, dst values) values {
		row := &rows[uint32(order[i])]
		return appendValues(append(dst, row.UUID[:]), row.Series)
	})
}

// inKeyOrder returns the indexes of rows, each in the low half of a number, sorted by the start of the UUID and then by
// index. HBase inserts neighbouring keys with less CPU, and rows with the same key keep their order.
func inKeyOrder(rows []Row) []uint64 {
	order := make([]uint64, len(rows))
	for i, row := range rows {
		order[i] = uint64(binary.BigEndian.Uint32(row.UUID[:]))<<32 | uint64(i)
	}
	slices.Sort(order)
	return order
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
