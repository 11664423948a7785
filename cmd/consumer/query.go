package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"ams-consumer/internal/store"
)

type queryCommand struct {
	Metric      string `default:"%" help:"Metric name. % stands for any text."`
	Host        string `default:"%" help:"Host name. % stands for any text."`
	App         string `default:"%" help:"App. % stands for any text."`
	Instance    string `default:"%" help:"Instance. % stands for any text, and an empty one for none."`
	Since       moment `default:"1h" help:"Earliest row: an age such as 15m, or a time in UTC or RFC 3339."`
	Until       moment `placeholder:"TIME" help:"Only rows before then."`
	Points      bool   `help:"Show every point instead of the aggregates."`
	Limit       int    `default:"10000" help:"Most rows to read."`
	Format      string `default:"table" enum:"table,json,csv" help:"table, json or csv."`
	RequireRows bool   `help:"Exit 1 if nothing matches."`
}

func (queryCommand) Help() string {
	return `The table has a line for each metric and host. JSON and CSV have an entry for each stored row.

Example:

  ams-consumer query --metric 'cpu_%' --host 'web1.%' --since 15m`
}

func (c queryCommand) Validate() error {
	if c.until() <= c.Since.UnixMilli() {
		return errors.New("--until must be after --since, which is an hour ago by default")
	}
	return inRange("--limit", c.Limit, 10_000_000)
}

func (c queryCommand) until() int64 {
	if c.Until.IsZero() {
		return math.MaxInt64
	}
	return c.Until.UnixMilli()
}

func (c queryCommand) Run(ctx context.Context, s *settings, streams console) error {
	phoenix, err := s.phoenix()
	if err != nil {
		return err
	}
	defer phoenix.Close()
	found, err := phoenix.Search(ctx, store.Filter{
		MetricFilter: store.MetricFilter{Metric: c.Metric, App: c.App, Instance: c.Instance},
		Host:         c.Host,
		Since:        c.Since.UnixMilli(),
		Until:        c.until(),
		Limit:        c.Limit + 1,
	})
	if err != nil {
		return err
	}
	if len(found) > c.Limit {
		found = found[:c.Limit]
		streams.warn("more than %d rows match, and only that many are shown: narrow the query, or raise --limit",
			c.Limit)
	}
	rows := make([]queryRow, len(found))
	for i, row := range found {
		rows[i], err = queryRowOf(row)
		if err != nil {
			streams.warn("%s on %s at %d: %v", row.Name, row.Host, row.Time, err)
		}
	}
	if len(rows) == 0 && c.Format == "table" {
		fmt.Fprintf(streams.err, "no rows match since %s\n", c.Since.UTC().Format(time.RFC3339))
	} else if err := c.print(streams.out, rows); err != nil {
		return err
	}
	if len(rows) == 0 && c.RequireRows {
		return negative("--require-rows: nothing matches")
	}
	return nil
}
