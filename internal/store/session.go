package store

import (
	"context"
	"database/sql/driver"
	"net/http"
	"strconv"
	"time"

	avatica "github.com/apache/calcite-avatica-go/v5"

	"ams-consumer/internal/schema"
)

// session is one connection to one Query Server, used by one goroutine at a time. It calls the driver directly:
// database/sql would drop the error of the Close that sends an execute batch, and would reuse a connection that timed
// out.
type session struct {
	conn     connection
	guard    *guard
	lastUsed time.Time
}

type connection interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
}

// The guard supplies the real URL. The driver would take a gateway's path for a schema.
const dsn = "http://query-server/?batching=true"

func openSession(ctx context.Context, e *endpoint, timeout time.Duration) (*session, error) {
	g := &guard{endpoint: e, timeout: timeout, ctx: ctx}
	connector := avatica.NewConnector(dsn).(*avatica.Connector)
	connector.Client = &http.Client{Transport: g}
	// By default Phoenix sends HBase 100 rows at a time, which costs the Query Server half as much CPU again.
	connector.Info["UpsertBatchSize"] = strconv.Itoa(schema.MaxCommitRows)
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &session{conn: conn.(connection), guard: g}, nil
}

// close also discards rows that were sent and not committed.
func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	s.guard.ctx = ctx
	_ = s.conn.Close() // If this fails, the Query Server expires the connection later.
}

// values is one row, or the parameters of a statement.
type values []driver.Value

// upsert writes count rows in one Phoenix commit.
func (s *session) upsert(sql string, count int, bind func(i int, dst values) values) error {
	tx, err := s.conn.BeginTx(s.guard.ctx, driver.TxOptions{})
	if err != nil {
		return err
	}
	stmt, err := s.conn.PrepareContext(s.guard.ctx, sql)
	if err != nil {
		return err
	}
	defer s.guard.batch.reset()
	var row values
	for i := range count {
		row = bind(i, row[:0])
		s.guard.batch.add(row)
	}
	// The driver's Close posts an empty ExecuteBatchRequest, which the guard fills with the rows.
	if err := stmt.Close(); err != nil {
		return err
	}
	// The driver does not promise to post that request. Without it, Commit would succeed with nothing written.
	if err := s.guard.batch.checkConfirmed(); err != nil {
		return err
	}
	return tx.Commit()
}

func (s *session) exec(sql string) error {
	_, err := s.conn.ExecContext(s.guard.ctx, sql, nil)
	return err
}

// columnAs reads a column of a row, and gives the zero value for NULL.
func columnAs[T string | []byte | int64 | float64 | bool](row values, i int) T {
	value, _ := row[i].(T)
	return value
}

func (v values) text(i int) string    { return columnAs[string](v, i) }
func (v values) bytes(i int) []byte   { return columnAs[[]byte](v, i) }
func (v values) integer(i int) int64  { return columnAs[int64](v, i) }
func (v values) double(i int) float64 { return columnAs[float64](v, i) }
func (v values) boolean(i int) bool   { return columnAs[bool](v, i) }

// orNull binds an empty string as the NULL that Phoenix stores for it.
func orNull(text string) driver.Value {
	if text == "" {
		return nil
	}
	return text
}
