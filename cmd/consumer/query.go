package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"ams-consumer/internal/render"
	"ams-consumer/internal/store"
	"ams-consumer/internal/timeline"
)

type queryCommand struct {
	Metric      string `default:"%" help:"Metric name. % stands for any text."`
	Host        string `default:"%" help:"Host name. % stands for any text."`
	App         string `default:"%" help:"App. % stands for any text."`
	Since       moment `default:"1h" help:"Earliest row: an age such as 15m, or a time in UTC or RFC 3339."`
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

func (c queryCommand) Validate() error { return inRange("--limit", c.Limit, 10_000_000) }

func (c queryCommand) Run(ctx context.Context, s *settings, streams console) error {
	phoenix, err := s.phoenix(zerolog.Nop(), nil)
	if err != nil {
		return err
	}
	defer phoenix.Close()
	found, err := phoenix.Search(ctx, store.Filter{Metric: c.Metric, Host: c.Host, App: c.App, Since: max(c.Since.UnixMilli(), 0), Limit: c.Limit + 1})
	if err != nil {
		return err
	}
	if len(found) > c.Limit {
		found = found[:c.Limit]
		streams.warn("more than %d rows match, and only that many are shown: narrow the query, or raise --limit", c.Limit)
	}
	rows := make([]queryRow, len(found))
	for i, row := range found {
		if rows[i], err = queryRowOf(row); err != nil {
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

type queryRow struct {
	seriesNames
	Time   int64        `json:"time"`
	Sum    float64      `json:"sum"`
	Max    float64      `json:"max"`
	Min    float64      `json:"min"`
	Count  int          `json:"count"`
	Points []queryPoint `json:"points,omitzero"`
}

type seriesNames struct {
	Metric    string `json:"metric"`
	App       string `json:"app"`
	Instance  string `json:"instance"`
	Host      string `json:"host"`
	Transient bool   `json:"transient"`
}

type queryPoint struct {
	Time int64 `json:"time"`
	// Value is nil for NaN.
	Value *float64 `json:"value"`
}

func queryRowOf(found store.Found) (queryRow, error) {
	row := queryRow{seriesNames{found.Name, found.App, found.Instance, found.Host, found.IsTransient},
		found.Time, found.Sum, found.Max, found.Min, found.Count, []queryPoint{}}
	points, err := timeline.ReadPoints(found.Points)
	for _, point := range points {
		read := queryPoint{Time: point.Time}
		if !point.Null && !math.IsNaN(point.Value) {
			read.Value = &point.Value
		}
		row.Points = append(row.Points, read)
	}
	return row, err
}

func (n seriesNames) cells(more ...string) []string {
	return append([]string{n.Metric, n.App, n.Instance, n.Host}, more...)
}

func (r queryRow) aggregateCells() []string {
	return r.cells(timeText(time.UnixMilli(r.Time)), render.Number(r.Sum), render.Number(r.Max), render.Number(r.Min), strconv.Itoa(r.Count))
}

func timeText(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

func (c queryCommand) print(w io.Writer, rows []queryRow) error {
	const nameColumns = 4
	header := []string{"metric", "app", "instance", "host", "time", "sum", "max", "min", "count"}
	var lines [][]string
	switch {
	case c.Format == "json":
		for i := range rows {
			if !c.Points {
				rows[i].Points = nil
			}
		}
		_, err := fmt.Fprintln(w, render.JSON(rows))
		return err
	case c.Points:
		header, lines = append(header[:nameColumns+1], "value"), pointLines(rows)
	case c.Format == "csv":
		for _, row := range rows {
			lines = append(lines, row.aggregateCells())
		}
	default:
		header[nameColumns] = "latest"
		header, lines = append(header, "trend"), trendLines(rows)
	}
	if c.Format == "csv" {
		return render.CSV(w, header, lines, nameColumns)
	}
	return render.Table(w, header, lines)
}

func pointLines(rows []queryRow) (lines [][]string) {
	for _, row := range rows {
		for _, point := range row.Points {
			value := "NaN"
			if point.Value != nil {
				value = render.Number(*point.Value)
			}
			lines = append(lines, row.cells(timeText(time.UnixMilli(point.Time)), value))
		}
	}
	return lines
}

// trendLines folds the rows of each metric and host, which are adjacent and in time order, into one line.
func trendLines(rows []queryRow) (lines [][]string) {
	const sparklineWidth = 24
	for len(rows) > 0 {
		total := queryRow{seriesNames: rows[0].seriesNames, Max: rows[0].Max, Min: rows[0].Min}
		var values []float64
		for ; len(rows) > 0 && rows[0].seriesNames == total.seriesNames; rows = rows[1:] {
			row := rows[0]
			total.Time, total.Sum, total.Count = row.Time, total.Sum+row.Sum, total.Count+row.Count
			total.Max, total.Min = max(total.Max, row.Max), min(total.Min, row.Min)
			for _, point := range row.Points {
				if point.Value != nil {
					values = append(values, *point.Value)
				}
			}
		}
		// Adding decimals leaves noise in the last digits, which only widens the table.
		total.Sum, _ = strconv.ParseFloat(strconv.FormatFloat(total.Sum, 'g', 13, 64), 64)
		lines = append(lines, append(total.aggregateCells(), render.Sparkline(values, sparklineWidth)))
	}
	return lines
}
