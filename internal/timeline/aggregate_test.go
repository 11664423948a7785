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

// naiveSummary is the simplest model of summarize. A nil value is a null point.
func naiveSummary(points map[int]*float64, mode Aggregates) (summary Summary) {
	var numbers []float64
	var written []string
	for _, time := range slices.Sorted(maps.Keys(points)) {
		switch value := points[time]; {
		case value != nil && !math.IsNaN(*value):
			numbers = append(numbers, *value)
			summary.Sum += *value
			written = append(written, fmt.Sprintf(`"%d":%s`, time, AppendDouble(nil, *value)))
		case value != nil && mode == Collector:
			written = append(written, fmt.Sprintf(`"%d":"NaN"`, time))
		}
	}
	summary.Count = len(numbers)
	summary.Points = "{" + strings.Join(written, ",") + "}"
	if len(numbers) > 0 {
		summary.Max = slices.Max(numbers)
		summary.Min = slices.Min(numbers)
	}
	if mode == Collector {
		summary.Count = len(points)
		if summary.Max <= math.SmallestNonzeroFloat64 {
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
	edgeCases := []float64{
		math.NaN(), math.Inf(1), math.Inf(-1), 0, math.SmallestNonzeroFloat64, math.MaxFloat64, -math.MaxFloat64,
	}
	for _, mode := range []Aggregates{Collector, Exact} {
		decoder := Decoder{Aggregates: mode} // The decoder is reused, so that stale data in its buffers shows.
		for range 3000 {
			points := map[int]*float64{}
			var written []string
			for range random.IntN(1 << random.IntN(6)) {
				time := random.IntN(20)
				value := new(random.NormFloat64() * math.Pow10(random.IntN(30)-10))
				if random.IntN(4) == 0 {
					*value = edgeCases[random.IntN(len(edgeCases))]
				}
				text := fmt.Sprintf(`"%g"`, *value)
				if random.IntN(8) == 0 {
					value = nil
					text = "null"
				}
				written = append(written, fmt.Sprintf(`"%d":%s`, time, text))
				if value == nil || !math.IsInf(*value, 0) {
					points[time] = value
				}
			}
			message := Wrap(goodWith(`"metrics":{` + strings.Join(written, ",") + `}`))
			all, _ := decoder.Decode(nil, message)
			got := all[0]
			want := naiveSummary(points, mode)
			overflows := math.IsInf(want.Sum, 0)
			if overflows != (got.Refusal != nil) {
				t.Fatalf("%s, %s: refusal %v, want one: %t", mode, message, got.Refusal, overflows)
			}
			if !overflows && got.Summary != want {
				t.Fatalf("%s, %s:\ngot  %+v\nwant %+v", mode, message, got.Summary, want)
			}
		}
	}
}
