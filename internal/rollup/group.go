package rollup

import (
	"math"
	"math/big"
	"strconv"
)

// Row is a row of the record table or of a rollup table.
type Row struct {
	// UUID is the bytes of a metric's and a host's, or in a cluster table of the metric's alone.
	UUID          string
	Time          int64
	Sum, Max, Min float64
	// Count is HOSTS_COUNT in the cluster second table, and METRIC_COUNT in the others.
	Count int64
	// Points is the METRICS column of a raw row.
	Points string
}

// isStorable is false after an overflow. Phoenix would refuse the row, and every other row with it.
func (r Row) isStorable() bool {
	return isFinite(r.Sum) && r.Count <= math.MaxInt32
}

func isFinite(value float64) bool { return !math.IsInf(value, 0) && !math.IsNaN(value) }

// grouper computes a run of one of the six tiers in which a window has one row for each UUID of its source.
type grouper struct {
	run      Run
	versions Versions
	output   *output
}

// add takes all the source rows of one UUID, in time order.
func (g grouper) add(rows []Row) {
	tier := g.run.Tier
	done := g.run.Start
	for i, row := range rows {
		// Where a collector was upgraded, a row on the boundary feeds two windows, or none.
		fed := tier.fedBy(Span{Start: row.Time, End: row.Time + 1}, g.versions)
		for start := max(fed.Start, done); start < min(fed.End, g.run.End); start += tier.Interval {
			result := combine(within(rows[i:], tier.reads(start, g.versions)), tier.isCluster)
			result.Time = tier.writes(start, g.versions).Start
			g.output.add(result)
			done = start + tier.Interval
		}
	}
}

func (grouper) finish() {}

// within returns the rows in a span, of rows that are in time order.
func within(rows []Row, span Span) []Row {
	start := 0
	for start < len(rows) && rows[start].Time < span.Start {
		start++
	}
	end := start
	for end < len(rows) && span.has(rows[end].Time) {
		end++
	}
	return rows[start:end]
}

// combine is the collector's GROUP BY. Host tiers add their rows up, and cluster tiers take their average.
func combine(rows []Row, isCluster bool) Row {
	result := Row{UUID: rows[0].UUID, Max: rows[0].Max, Min: rows[0].Min}
	for _, row := range rows {
		result.Sum += row.Sum
		result.Count += row.Count
		result.Max = max(result.Max, row.Max)
		result.Min = min(result.Min, row.Min)
	}
	if isCluster && isFinite(result.Sum) {
		result.Sum = roundedAverage(result.Sum, len(rows), 2)
		result.Count = int64(roundedAverage(float64(result.Count), len(rows), 0))
	}
	return result
}

// roundedAverage is Phoenix's ROUND(AVG(x), decimals). Phoenix adds doubles, then divides the sum's shortest decimal
// form exactly, and rounds a half away from zero. So an average of 2.675 gives 2.68, where doubles would give 2.67.
func roundedAverage(sum float64, count, decimals int) float64 {
	average, _ := new(big.Rat).SetString(strconv.FormatFloat(sum, 'g', -1, 64))
	average.Quo(average, big.NewRat(int64(count), 1))
	rounded, _ := strconv.ParseFloat(average.FloatString(decimals), 64)
	if rounded == 0 {
		return 0 // A decimal has no negative zero.
	}
	return rounded
}
