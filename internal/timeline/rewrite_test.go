package timeline

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	const one = `{"metrics":[1]}`
	const pretty = "{\n  \"metrics\": [\n  ]\n}"
	const brokenList = "[\n  " + one + "\n  oops\n]"
	for _, test := range []struct {
		text           string
		whole, byLines []string
	}{
		{" \r\n", nil, nil},
		{one + one, []string{one, one}, []string{one, one}},
		{
			"\ufeff" + pretty + "\r\n\ufeff[" + one + "]\n",
			[]string{pretty, "[" + one + "]"},
			[]string{pretty, "[" + one + "]"},
		},
		{one + "\n\noops\n" + one, []string{one + "\n\noops\n" + one}, []string{one, "oops", one}},
		{brokenList, []string{brokenList}, []string{brokenList}},
	} {
		if got := Split(test.text); !slices.Equal(got, test.whole) {
			t.Errorf("Split(%q) = %q, want %q", test.text, got, test.whole)
		}
		if got := SplitLines(test.text); !slices.Equal(got, test.byLines) {
			t.Errorf("SplitLines(%q) = %q, want %q", test.text, got, test.byLines)
		}
	}
}

func TestShift(t *testing.T) {
	for _, test := range []struct{ series, want string }{
		{`{"startTime": "1758095682384", "metricValues": { "1758095682000": 1758095682384, "5": NaN}}`,
			`{"startTime": 1758095683384, "metricValues": { "1758095683000": 1758095682384, "5": NaN}}`},
		{`7, {"starttime":1758095682,"hostname":"1758095682384"}`,
			`7, {"starttime":1758095682,"hostname":"1758095682384"}`},
		{`{"starttime":1758095682384}, oops`, `{"starttime":1758095682384}, oops`},
	} {
		if got, want := Shift(Wrap(test.series), 1000), Wrap(test.want); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestPlainDropsWhatACollectorCannotParse(t *testing.T) {
	series := decodeOne(t, `{"MetricName":"a\"b","appId":"a","instanceId":7,"hostName":"h",`+
		`"units":"µs","type":"GAUGE","extra":1,"metadata":{"skipAggregation":true},`+
		`"metricValues":{"1758095682384.5":NaN,"1758095682385":"2","1758095682386":Infinity}}`)
	const want = `{"metricname":"a\"b","appid":"a","instanceid":"7","hostname":"h","starttime":1758095682384,` +
		`"type":"GAUGE","metadata":{"skipAggregation":"true"},"metrics":{"1758095682384":"NaN","1758095682385":2.0}}`
	got, err := series.Plain()
	if err != nil {
		t.Fatal(err)
	}
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
