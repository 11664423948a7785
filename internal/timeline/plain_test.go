package timeline

import "testing"

func TestPlainKeepsTheCountOfNullPoints(t *testing.T) {
	for _, points := range []string{
		`{"1758095682384":1,"1758095682385":"NaN","1758095690000":null,"1758095691000":null}`,
		`{"1758095682384":null}`,
		`{}`,
	} {
		series := decodeOne(t, `{"metricname":"m","appid":"a","hostname":"h","starttime":1758095682384,"metrics":`+points+`}`)
		plain, err := series.Plain()
		if err != nil {
			t.Fatal(err)
		}
		if got := decodeOne(t, plain).Summary; got != series.Summary {
			t.Errorf("%s: got %+v, want %+v", points, got, series.Summary)
		}
	}
}
