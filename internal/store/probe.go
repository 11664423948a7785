package store

import (
	"context"
	"sync"
	"time"

	"ams-consumer/internal/schema"
)

const probeTimeout = 8 * time.Second

// Probe looks up one key in HBase through each Query Server, which also brings a server that was down back into use.
// It fails only if none answers.
func (s *Store) Probe(ctx context.Context) error {
	const sql = `SELECT SERVER_TIME FROM ` + schema.RecordTable + ` WHERE UUID = ? AND SERVER_TIME = 1`
	zeroUUID := make([]byte, 20)
	results := s.onEach(ctx, probeTimeout, sql, values{zeroUUID})
	isUp := false
	for i, e := range s.endpoints {
		up := 0.0
		if results[i] == nil {
			up = 1
			isUp = true
		}
		s.instruments.serverUp.WithLabelValues(e.url.String()).Set(up)
	}
	if !isUp {
		return results[0]
	}
	for _, err := range results {
		if err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("a Query Server is down, the others carry its load")
		}
	}
	return nil
}

// Ping returns whether each Query Server answers a query that needs none of our tables, in the order of Config.URLs.
func (s *Store) Ping(ctx context.Context) []error {
	return s.onEach(ctx, s.endpoints[0].timeout, `SELECT TABLE_NAME FROM SYSTEM.CATALOG LIMIT 1`, nil)
}

func (s *Store) onEach(ctx context.Context, timeout time.Duration, sql string, args values) []error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errorf(Unavailable, "no reply within %s", timeout))
	defer cancel()
	results := make([]error, len(s.endpoints))
	var queries sync.WaitGroup
	for i, e := range s.endpoints {
		queries.Go(func() {
			results[i] = e.do(ctx, func(c *session) error { return c.query(sql, args, func(values) {}) })
		})
	}
	queries.Wait()
	return results
}
