package store

import (
	"context"
	"fmt"

	"ams-consumer/internal/rollup"
	"ams-consumer/internal/schema"
)

var _ rollup.Store = (*Store)(nil)

func rollupColumns(table string) string {
	return `UUID, SERVER_TIME, METRIC_SUM, ` + schema.CountColumn(table) + `, METRIC_MAX, METRIC_MIN`
}

// during returns a condition that Phoenix turns into HBase's own time range, which cannot be negative.
func during(since, until int64) string {
	return fmt.Sprintf(`SERVER_TIME >= %d AND SERVER_TIME < %d`, max(since, 0), max(until, 1))
}

// ReadRollupSource implements rollup.Tables.
func (s *Store) ReadRollupSource(ctx context.Context, page rollup.Page) ([]rollup.Row, error) {
	isRaw := page.Table == schema.RecordTable
	columns := rollupColumns(page.Table)
	if isRaw {
		columns += `, METRICS`
	}
	where := during(page.Span.Start, page.Span.End)
	var args values
	if page.FromUUID != "" {
		where += ` AND UUID >= ?`
		args = append(args, []byte(page.FromUUID))
	}
	// Without SERIAL, Phoenix would scan every region for a whole page, and drop all but the first.
	sql := fmt.Sprintf(`SELECT /*+ SERIAL NO_CACHE */ %s FROM %s WHERE %s ORDER BY UUID, SERVER_TIME LIMIT %d`,
		columns, page.Table, where, page.Limit)
	var rows []rollup.Row
	err := s.do(ctx, func(c *session) error {
		rows = rows[:0]
		return c.query(sql, args, func(v values) {
			row := rollup.Row{
				UUID:  string(v.bytes(0)),
				Time:  v.integer(1),
				Sum:   v.double(2),
				Count: v.integer(3),
				Max:   v.double(4),
				Min:   v.double(5),
			}
			if isRaw {
				row.Points = v.text(6)
			}
			rows = append(rows, row)
		})
	})
	return rows, err
}

// RollupStamps implements rollup.Tables.
func (s *Store) RollupStamps(ctx context.Context, table string, span rollup.Span) ([]int64, error) {
	var stamps []int64
	sql := `SELECT DISTINCT SERVER_TIME FROM ` + table + ` WHERE ` + during(span.Start, span.End)
	err := s.query(ctx, sql, nil, func(v values) {
		stamps = append(stamps, v.integer(0))
	})
	return stamps, err
}

// WriteRollups implements rollup.Tables. It writes every column, because those of an immutable row share one cell.
func (s *Store) WriteRollups(ctx context.Context, table string, rows []rollup.Row) error {
	sql := `UPSERT INTO ` + table + ` (` + rollupColumns(table) + `) VALUES (?, ?, ?, ?, ?, ?)`
	return s.commitRows(ctx, table, sql, len(rows), func(i int, dst values) values {
		row := &rows[i]
		return append(dst, []byte(row.UUID), row.Time, row.Sum, row.Count, row.Max, row.Min)
	})
}

// MarkWindows implements rollup.Ledger.
func (s *Store) MarkWindows(ctx context.Context, entries []rollup.Entry) error {
	const sql = `UPSERT INTO ` + schema.LateWindowTable + ` (TIER, WINDOW_START, TOKEN, MARKED_AT) VALUES (?, ?, ?, ?)`
	return commitAll(ctx, s, schema.LateWindowTable, sql, entries, func(e rollup.Entry, dst values) values {
		return append(dst, e.Tier, e.Start, e.Token, e.MarkedAt)
	})
}

// SettleWindows implements rollup.Ledger.
func (s *Store) SettleWindows(ctx context.Context, entries []rollup.Entry) error {
	const sql = `UPSERT INTO ` + schema.LateWindowTable + `
		(TIER, WINDOW_START, REPAIRED_TOKEN, REPAIRED_AT, REPAIRS, IS_FINAL) VALUES (?, ?, ?, ?, ?, ?)`
	return commitAll(ctx, s, schema.LateWindowTable, sql, entries, func(e rollup.Entry, dst values) values {
		return append(dst, e.Tier, e.Start, e.RepairedToken, e.RepairedAt, e.Repairs, e.IsFinal)
	})
}

// OpenWindows implements rollup.Ledger.
func (s *Store) OpenWindows(ctx context.Context) ([]rollup.Entry, error) {
	const sql = `SELECT TIER, WINDOW_START, TOKEN, MARKED_AT, REPAIRED_TOKEN, REPAIRED_AT, REPAIRS, IS_FINAL
		FROM ` + schema.LateWindowTable + `
		WHERE TOKEN IS NOT NULL AND (REPAIRED_TOKEN IS NULL OR REPAIRED_TOKEN != TOKEN OR IS_FINAL = FALSE)`
	var entries []rollup.Entry
	err := s.do(ctx, func(c *session) error {
		entries = nil
		return c.query(sql, nil, func(v values) {
			entries = append(entries, rollup.Entry{
				Window:        rollup.Window{Tier: v.text(0), Start: v.integer(1)},
				Token:         v.integer(2),
				MarkedAt:      v.integer(3),
				RepairedToken: v.integer(4),
				RepairedAt:    v.integer(5),
				Repairs:       v.integer(6),
				IsFinal:       v.boolean(7),
			})
		})
	})
	return entries, err
}
