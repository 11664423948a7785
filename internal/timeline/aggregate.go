package timeline

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Aggregates selects how points become a row's sum, count, maximum and minimum.
type Aggregates string

const (
	// Collector matches the Java collector: null and NaN points count, and a maximum is never below 0.
	Collector Aggregates = "collector"
	// Exact drops null and NaN points, and gives the true maximum and minimum.
	Exact Aggregates = "exact"
)

// Summary holds the value columns of a row.
type Summary struct {
	Sum, Max, Min float64
	Count         int
	// Points is the METRICS column: compact JSON in time order.
	Points string
}

// Point is one reading. Its value is finite or NaN.
type Point struct {
	Time  int64
	Value float64
	Null  bool
}

// InTimeOrder sorts points in place. Of points with the same time, it keeps the last in the message.
func InTimeOrder(points []Point) []Point {
	slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.Time, b.Time) })
	kept := points[:0]
	for i, point := range points {
		if i+1 == len(points) || points[i+1].Time != point.Time {
			kept = append(kept, point)
		}
	}
	return kept
}

// summarize aggregates points, which must be in time order because a floating-point sum depends on the order. It
// writes their JSON in scratch, and returns scratch for reuse.
func summarize(points []Point, mode Aggregates, scratch []byte) (Summary, []byte) {
	initialMax, initialMin := math.SmallestNonzeroFloat64, math.MaxFloat64 // Java's Double.MIN_VALUE and MAX_VALUE.
	if mode == Exact {
		initialMax, initialMin = math.Inf(-1), math.Inf(1)
	}
	summary := Summary{Max: initialMax, Min: initialMin}
	text := scratch[:0]
	text = append(text, '{')
	for _, point := range points {
		isNaN := math.IsNaN(point.Value)
		if mode == Exact && (point.Null || isNaN) {
			continue
		}
		summary.Count++
		if point.Null {
			continue
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text = append(text, '"')
		text = strconv.AppendInt(text, point.Time, 10)
		text = append(text, '"', ':')
		if isNaN {
			text = append(text, `"NaN"`...)
			continue
		}
		text = AppendDouble(text, point.Value)
		summary.Sum += point.Value
		summary.Max = max(summary.Max, point.Value)
		summary.Min = min(summary.Min, point.Value)
	}
	if summary.Max == initialMax {
		summary.Max = 0
	}
	if summary.Min == initialMin {
		summary.Min = 0
	}
	text = append(text, '}')
	summary.Points = string(text)
	return summary, text
}
