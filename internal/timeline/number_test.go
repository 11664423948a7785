package timeline

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestAppendDouble(t *testing.T) {
	for _, want := range []string{
		"0.0", "-0.0", "7.0", "0.001", "9.99E-4", "1.0E-4", "9999999.0", "1.0E7", "-1.5E10", "1.0E100",
		"0.30000000000000004", "1.7976931348623157E308",
	} {
		number, _ := strconv.ParseFloat(want, 64)
		if got := string(AppendDouble([]byte("1.5,"), number)); got != "1.5,"+want {
			t.Errorf("got %s, want 1.5,%s", got, want)
		}
	}
}

func TestDoublesAreShortExactAndInJavasNotation(t *testing.T) {
	plain := regexp.MustCompile(`^-?(0|[1-9]\d*)\.(0|\d*[1-9])$`)
	scientific := regexp.MustCompile(`^-?[1-9]\.(0|\d*[1-9])E-?[1-9]\d*$`)
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 15_000 {
		number := []float64{
			math.Float64frombits(random.Uint64()),
			random.NormFloat64() * math.Pow10(random.IntN(16)-6),
			float64(random.IntN(999)+1) * math.Pow10(random.IntN(16)-6),
		}[i%3]
		if math.IsNaN(number) || math.IsInf(number, 0) {
			continue
		}
		text := string(AppendDouble(nil, number))
		form := scientific
		if size := math.Abs(number); size >= 1e-3 && size < 1e7 {
			form = plain
		}
		if back, _ := strconv.ParseFloat(text, 64); back != number {
			t.Fatalf("%v is written %s, which reads back as %v", number, text, back)
		}
		if !form.MatchString(text) {
			t.Fatalf("%v is written %s, which does not match %v", number, text, form)
		}
		mantissa, _, _ := strings.Cut(text, "E")
		if digits := len(strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")); digits > 1 {
			rounded := strconv.FormatFloat(number, 'e', digits-2, 64)
			if shorter, _ := strconv.ParseFloat(rounded, 64); shorter == number {
				t.Fatalf("%s has a digit too many", text)
			}
		}
	}
}

func BenchmarkAppendDouble(b *testing.B) {
	for name, number := range map[string]float64{"whole": 4096, "fraction": 37.62, "scientific": 2.00099811e8} {
		b.Run(name, func(b *testing.B) {
			text := make([]byte, 0, 32)
			b.ReportAllocs()
			for b.Loop() {
				text = AppendDouble(text[:0], number)
			}
		})
	}
}
