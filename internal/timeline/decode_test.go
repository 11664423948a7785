package timeline

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

const t0 = 1758095682384

// goodWith returns a valid series followed by more members, which overrule its own.
func goodWith(members string) string {
	return `{"metricname":"m","appid":"a","hostname":"h","starttime":1758095682384,"metrics":{"1758095682384":1},` +
		members + `}`
}

func decodeOne(t *testing.T, series string) Series {
	t.Helper()
	all, refusal := new(Decoder).Decode(nil, Wrap(series))
	if refusal != nil {
		t.Fatalf("%.200s: the message was refused: %v", series, refusal)
	}
	if len(all) != 1 {
		t.Fatalf("%.200s: got %d series, want 1", series, len(all))
	}
	return all[0]
}

func manyPoints(count int) string {
	points := make([]string, count)
	for i := range points {
		points[i] = fmt.Sprintf(`"%d":1`, t0+i)
	}
	return `"metrics":{` + strings.Join(points, ",") + `}`
}

func TestEveryProducersFormReadsTheSame(t *testing.T) {
	plain := goodWith(`"x":0`)
	for _, message := range []string{
		Wrap(plain), "\ufeff" + Wrap(plain) + "\r\n", "[" + Wrap(plain) + "]", `{"metrics":null} [] ` + Wrap(plain),
		`{"other":[{"metrics":1}],"METRICS":[` + plain + `]}`,
		`[{"metrics":[{"metricName":"m","appId":"a","instanceId":null,"hostName":"h","startTime":1758095682384,` +
			`"units":null,"metadata":null,"metricValues":{"1758095682384":1.0}}]}]`,
		Wrap(goodWith(`"starttime":" 1758095682384 ","metrics":{" 1758095682384":" 1 "}`)),
		Wrap(goodWith(`"starttime":1758095682384.99999999,"metrics":{"1.758095682384E12":1e0}`)),
		Wrap(goodWith(`"starttime":0,"instanceid":"","timestamp":5`)),
		Wrap(goodWith(`"starttime":null,"metricname":"\u006d"`)),
	} {
		want := []Series{{
			Name: "m", App: "a", Host: "h", Start: t0, End: t0,
			Summary: Summary{Sum: 1, Max: 1, Min: 1, Count: 1, Points: `{"1758095682384":1.0}`},
		}}
		got, refusal := new(Decoder).Decode(nil, message)
		for i := range got {
			got[i].Text = ""
		}
		if refusal != nil {
			t.Errorf("%s: refused: %v", message, refusal)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: (-want +got)\n%s", message, diff)
		}
	}
}

func TestPoints(t *testing.T) {
	for points, want := range map[string]Summary{
		`{"1":7,"2":8,"3":9,"4":99,"5":10}`: {
			Sum: 133, Max: 99, Min: 7, Count: 5, Points: `{"1":7.0,"2":8.0,"3":9.0,"4":99.0,"5":10.0}`,
		},
		`{"10":2,"9":1,"10":3}`: {
			Sum: 4, Max: 3, Min: 1, Count: 2, Points: `{"9":1.0,"10":3.0}`,
		},
		`{"1":-1,"2":-2}`: {
			Sum: -3, Max: 0, Min: -2, Count: 2, Points: `{"1":-1.0,"2":-2.0}`,
		},
		`{"1":null,"2":" ","3":"null","4":2}`: {
			Sum: 2, Max: 2, Min: 2, Count: 4, Points: `{"4":2.0}`,
		},
		`{"1":NaN,"2":"nan","3":"-nan"}`: {
			Sum: 0, Max: 0, Min: 0, Count: 3, Points: `{"1":"NaN","2":"NaN","3":"NaN"}`,
		},
		`{"1":-Infinity,"2":"INF","3":1e999,"4":2}`: {
			Sum: 2, Max: 2, Min: 2, Count: 1, Points: `{"4":2.0}`,
		},
		`{"1":2.00099811E8}`: {
			Sum: 200099811, Max: 200099811, Min: 200099811, Count: 1, Points: `{"1":2.00099811E8}`,
		},
		`null`: {Points: `{}`},
	} {
		got := decodeOne(t, goodWith(`"metrics":`+points))
		if got.Refusal != nil {
			t.Errorf("%s: refused: %v", points, got.Refusal)
		}
		if got.Summary != want {
			t.Errorf("%s: got %+v, want %+v", points, got.Summary, want)
		}
	}
}

func TestOptionalFields(t *testing.T) {
	type optional struct {
		instance, units, kind string
		skip, unfit           bool
	}
	for members, want := range map[string]optional{
		`"instanceid":1.50`:                          {instance: "1.50"},
		`"units":" ms  ","type":"GAUGE"`:             {units: " ms", kind: "GAUGE"},
		`"units":"12345678901234567890  "`:           {units: "12345678901234567890"},
		`"units":"123456789012345678901"`:            {unfit: true},
		`"units":"µs","type":"GAUGE"`:                {kind: "GAUGE", unfit: true},
		`"type":["GAUGE"]`:                           {unfit: true},
		`"metadata":{"skipAggregation":"true"}`:      {skip: true},
		`"metadata":{"a":{},"skipAggregation":true}`: {skip: true},
		`"metadata":{"skipAggregation":"TRUE"}`:      {},
		`"metadata":"skipAggregation"`:               {},
	} {
		s := decodeOne(t, goodWith(members))
		if s.Refusal != nil {
			t.Errorf("%s: refused: %v", members, s.Refusal)
		}
		got := optional{instance: s.Instance, units: s.Units, kind: s.Type, skip: s.SkipAggregation, unfit: s.UnfitLabel}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", members, got, want)
		}
	}
}

func TestABadSeriesIsRefusedAlone(t *testing.T) {
	for _, test := range []struct {
		series   string
		reason   Reason
		inDetail string
	}{
		{`7`, Malformed, "an object"},
		{`null`, Malformed, "an object"},
		{`{}`, MissingField, "metricname"},
		{goodWith(`"appid":null`), MissingField, "appid"},
		{goodWith(`"hostname":""`), MissingField, "hostname"},
		{goodWith(`"instanceid":"a\u0000"`), BadName, "instanceid"},
		{goodWith(`"appid":["a"]`), BadName, "appid"},
		{goodWith(`"hostname":"` + strings.Repeat("h", MaxNameBytes+1) + `"`), BadName, "4096"},
		{goodWith(`"starttime":"today"`), BadTimestamp, `"today"`},
		{goodWith(`"starttime":NaN`), BadTimestamp, "starttime"},
		{goodWith(`"starttime":99999999999`), BadTimestamp, "99999999999"},
		{goodWith(`"starttime":1e14`), BadTimestamp, "starttime"},
		{goodWith(`"starttime":0,"metrics":{}`), BadTimestamp, "no points"},
		{goodWith(`"starttime":0,"metrics":{"1758095682":1}`), BadTimestamp, "earliest"},
		{goodWith(`"metrics":{"1":true,"soon":1}`), BadTimestamp, `"soon"`},
		{goodWith(`"metrics":{"1e19":1}`), BadTimestamp, `"1e19"`},
		{goodWith(`"metrics":{"5":true}`), BadValue, "metrics[5]"},
		{goodWith(`"metrics":{"5":"1,5"}`), BadValue, `"1,5"`},
		{goodWith(`"metrics":{"5":"0x1p4"}`), BadValue, "0x1p4"},
		{goodWith(`"metrics":{"5":[1]}`), BadValue, "[1]"},
		{goodWith(`"metrics":[1]`), BadValue, "an object"},
		{goodWith(`"metrics":{"1":1.7e308,"2":1.7e308}`), BadValue, "overflows"},
		{goodWith(manyPoints(MaxPoints + 1)), TooLarge, "100000"},
	} {
		good := goodWith(`"x":0`)
		got, refusal := new(Decoder).Decode(nil, Wrap(good, test.series, good))
		if refusal != nil {
			t.Errorf("%.200s: the whole message was refused: %v", test.series, refusal)
			continue
		}
		if len(got) != 3 {
			t.Errorf("%.200s: got %d series, want 3", test.series, len(got))
			continue
		}
		if got[0].Refusal != nil {
			t.Errorf("%.200s: the series before it was refused: %v", test.series, got[0].Refusal)
		}
		if got[2] != got[0] {
			t.Errorf("%.200s: the series after it is %+v, want %+v", test.series, got[2], got[0])
		}
		bad := got[1]
		if bad.Text != test.series {
			t.Errorf("%.200s: its text is %.200s", test.series, bad.Text)
		}
		if bad.Refusal == nil {
			t.Errorf("%.200s: accepted, want %s", test.series, test.reason)
			continue
		}
		if bad.Refusal.Reason != test.reason {
			t.Errorf("%.200s: the reason is %s, want %s", test.series, bad.Refusal.Reason, test.reason)
		}
		if !strings.Contains(bad.Refusal.Detail, test.inDetail) {
			t.Errorf("%.200s: the detail %q lacks %q", test.series, bad.Refusal.Detail, test.inDetail)
		}
		if len(bad.Refusal.Detail) > 200 {
			t.Errorf("%.200s: the detail has %d bytes, want at most 200", test.series, len(bad.Refusal.Detail))
		}
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestASeriesAtALimitIsAccepted(t *testing.T) {
	for _, members := range []string{
		`"starttime":1e11`, `"starttime":99999999999999`, manyPoints(MaxPoints), `"x":` + nested(MaxDepth-3),
		`"metricname":"` + strings.Repeat("m", MaxNameBytes) + `"`,
	} {
		if refusal := decodeOne(t, goodWith(members)).Refusal; refusal != nil {
			t.Errorf("%.60s: %v", members, refusal)
		}
	}
}

func TestABadMessageYieldsNoSeries(t *testing.T) {
	good := Wrap(goodWith(`"x":0`))
	for _, test := range []struct {
		message  string
		reason   Reason
		inDetail string
	}{
		{"hello", Malformed, "line 1, column 1"},
		{good + "\n  x", Malformed, "line 2, column 3"},
		{good[:len(good)-1], Malformed, "the end of the message"},
		{`{"series":[]}`, Malformed, `"metrics"`},
		{`{"metrics":{}}`, Malformed, "a list"},
		{`{"metrics":[1,]}`, Malformed, "a JSON value"},
		{`{"metrics":[01]}`, Malformed, "a JSON value"},
		{`{"metrics":["\q"]}`, Malformed, "escapes"},
		{"[" + good + ",1]", Malformed, "an object"},
		{Wrap("\"\xff\""), Malformed, "UTF-8"},
		{Wrap(goodWith(`"x":` + nested(MaxDepth-2))), TooLarge, "depth"},
		{Wrap(strings.Repeat("1,", MaxRefusedSeries) + "1"), TooLarge, "bad series"},
		{strings.Repeat(" ", MaxMessageBytes+1), TooLarge, "32 MiB"},
	} {
		got, refusal := new(Decoder).Decode([]Series{{Name: "earlier"}}, test.message)
		if diff := cmp.Diff([]Series{{Name: "earlier"}}, got); diff != "" {
			t.Errorf("%.100q: the series changed (-want +got)\n%.2000s", test.message, diff)
		}
		if refusal == nil {
			t.Errorf("%.100q: accepted, want %s", test.message, test.reason)
			continue
		}
		if refusal.Reason != test.reason {
			t.Errorf("%.100q: the reason is %s, want %s", test.message, refusal.Reason, test.reason)
		}
		if !strings.Contains(refusal.Detail, test.inDetail) {
			t.Errorf("%.100q: the detail %q lacks %q", test.message, refusal.Detail, test.inDetail)
		}
	}
}

func TestReadPoints(t *testing.T) {
	points, err := ReadPoints(`{"1":1.0E7,"2":-0.5}`)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Point{{Time: 1, Value: 1e7}, {Time: 2, Value: -0.5}}, points); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	if _, err := ReadPoints(`{"1":1`); err == nil {
		t.Error("a column that is cut short gave no error")
	}
}

// isJSON reports whether encoding/json reads text as a sequence of values.
func isJSON(text string) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	for strings.Trim(text[decoder.InputOffset():], " \t\r\n") != "" {
		if decoder.Decode(new(json.RawMessage)) != nil {
			return false
		}
	}
	return true
}

func FuzzDecode(f *testing.F) {
	paths, _ := filepath.Glob("../../testdata/cases/*/*.json")
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil && len(text) < 4096 {
			f.Add(string(text))
		}
	}
	f.Add(`[-0.1e+2, "\ud83d\ude00\n", {"a": [true, false, null]}]`)
	f.Fuzz(func(t *testing.T, text string) {
		isStrict := !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") &&
			!strings.Contains(text, byteOrderMark)
		all, refusal := new(Decoder).Decode(nil, text)
		if refusal == nil && isStrict && !isJSON(text) {
			t.Fatal("text that is not JSON was accepted")
		}
		if refusal != nil && len(all) > 0 {
			t.Fatalf("got %d series from a message that was refused: %v", len(all), refusal)
		}
		if json.Valid([]byte(text)) && utf8.ValidString(text) {
			if _, refusal := new(Decoder).Decode(nil, Wrap(text)); refusal != nil && refusal.Reason != TooLarge {
				t.Fatalf("valid JSON in the place of a series spoiled its message: %v", refusal)
			}
		}
		for _, series := range all {
			if diff := cmp.Diff(series, decodeOne(t, series.Text)); diff != "" {
				t.Fatalf("wrapped alone, the series reads differently:\n%s", diff)
			}
			if series.Refusal == nil && !json.Valid([]byte(series.Points)) {
				t.Fatalf("METRICS is not JSON: %s", series.Points)
			}
		}
		if shifted, _ := new(Decoder).Decode(nil, Shift(text, 1)); len(shifted) != len(all) {
			t.Fatalf("Shift turned %d series into %d", len(all), len(shifted))
		}
		if parts := SplitLines(text); len(all) > 0 && len(parts) == 0 {
			t.Fatal("SplitLines lost the messages")
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	texts := make([]string, 100)
	for i := range texts {
		var points []string
		for p := range 6 {
			points = append(points, fmt.Sprintf(`"%d":%g`, t0+p*10_000, float64(i*977+p)/8))
		}
		texts[i] = fmt.Sprintf(`{"timestamp":%d,"metricname":"regionserver.Server.metric%d","appid":"hbase",`+
			`"hostname":"node1.example.test","type":"GAUGE","starttime":%[1]d,"metadata":{},"metrics":{%[3]s}}`,
			t0, i, strings.Join(points, ","))
	}
	message := Wrap(texts...)
	var decoder Decoder
	var all []Series
	b.SetBytes(int64(len(message)))
	b.ReportAllocs()
	for b.Loop() {
		all, _ = decoder.Decode(all[:0], message)
		if len(all) != len(texts) {
			b.Fatalf("got %d series, want %d", len(all), len(texts))
		}
		if all[0].Refusal != nil {
			b.Fatalf("the first series was refused: %v", all[0].Refusal)
		}
	}
	b.ReportMetric(float64(b.N*len(texts))/b.Elapsed().Seconds(), "series/s")
}
