package timeline

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// naiveSummary follows the rules word for word. A nil value is a null point.
func naiveSummary(points map[int]*float64, mode Aggregates) (summary Summary) {
	var numbers []float64
	var written []string
	for _, time := range slices.Sorted(maps.Keys(points)) {
		switch value := points[time]; {
		case value != nil && !math.IsNaN(*value):
			numbers, summary.Sum = append(numbers, *value), summary.Sum+*value
			written = append(written, fmt.Sprintf(`"%d":%s`, time, AppendDouble(nil, *value)))
		case value != nil && mode == Collector:
			written = append(written, fmt.Sprintf(`"%d":"NaN"`, time))
		}
	}
	if summary.Count, summary.Points = len(numbers), "{"+strings.Join(written, ",")+"}"; len(numbers) > 0 {
		summary.Max, summary.Min = slices.Max(numbers), slices.Min(numbers)
	}
	if mode == Collector {
		if summary.Count = len(points); summary.Max <= math.SmallestNonzeroFloat64 {
			summary.Max = 0
		}
		if summary.Min == math.MaxFloat64 {
			summary.Min = 0
		}
	}
	return summary
}

func TestAggregatesMatchANaiveModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.SmallestNonzeroFloat64, math.MaxFloat64, -math.MaxFloat64}
	for _, mode := range []Aggregates{Collector, Exact} {
		decoder := Decoder{Aggregates: mode} // Shared, so that anything left in its buffers shows.
		for range 3000 {
			points := map[int]*float64{}
			var written []string
			for range random.IntN(1 << random.IntN(6)) {
				time, value := random.IntN(20), new(random.NormFloat64()*math.Pow10(random.IntN(30)-10))
				if random.IntN(4) == 0 {
					*value = odd[random.IntN(len(odd))]
				}
				text := fmt.Sprintf(`"%g"`, *value)
				if random.IntN(8) == 0 {
					value, text = nil, "null"
				}
				if written = append(written, fmt.Sprintf(`"%d":%s`, time, text)); value == nil || !math.IsInf(*value, 0) {
					points[time] = value
				}
			}
			message := Wrap(goodWith(`"metrics":{` + strings.Join(written, ",") + `}`))
			all, _ := decoder.Decode(nil, message)
			got, want := all[0], naiveSummary(points, mode)
			if overflows := math.IsInf(want.Sum, 0); overflows != (got.Refusal != nil) || !overflows && got.Summary != want {
				t.Fatalf("%s, %s:\ngot  %+v, refusal %v\nwant %+v", mode, message, got.Summary, got.Refusal, want)
			}
		}
	}
}
