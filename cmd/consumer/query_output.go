package main

import (
	"io"
	"math"
	"strconv"
	"time"

	"ams-consumer/internal/render"
	"ams-consumer/internal/store"
	"ams-consumer/internal/timeline"
)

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
	row := queryRow{
		seriesNames: seriesNames{
			Metric:    found.Name,
			App:       found.App,
			Instance:  found.Instance,
			Host:      found.Host,
			Transient: found.IsTransient,
		},
		Time:   found.Time,
		Sum:    found.Sum,
		Max:    found.Max,
		Min:    found.Min,
		Count:  found.Count,
		Points: []queryPoint{},
	}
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
	return r.cells(timeText(time.UnixMilli(r.Time)),
		render.Number(r.Sum), render.Number(r.Max), render.Number(r.Min), strconv.Itoa(r.Count))
}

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
		return printJSON(w, rows)
	case c.Points:
		header = append(header[:nameColumns+1], "value")
		lines = pointLines(rows)
	case c.Format == "csv":
		for _, row := range rows {
			lines = append(lines, row.aggregateCells())
		}
	default:
		header[nameColumns] = "latest"
		header = append(header, "trend")
		lines = trendLines(rows)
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
			total.Time = row.Time
			total.Sum += row.Sum
			total.Count += row.Count
			total.Max = max(total.Max, row.Max)
			total.Min = min(total.Min, row.Min)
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
