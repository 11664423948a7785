package conformance

import "testing"

func TestDiff(t *testing.T) {
	for _, test := range []struct {
		name, want, got string
		differs         bool
	}{
		{name: "line order", want: "{\"a\":1}\n{\"a\":2}", got: "{\"a\":2.0}\n{\"a\":1}"},
		{name: "app order", want: `{"APP_IDS":"a,b"}`, got: `{"APP_IDS":"b,a"}`},
		{name: "sign of zero", want: `{"METRIC_MIN":0.0}`, got: `{"METRIC_MIN":-0.0}`},
		{name: "detail", want: `{"dead_letter":"malformed"}`, got: `{"dead_letter":"malformed","detail":"x"}`},
		{name: "repeated line", want: `{"a":1}`, got: "{\"a\":1}\n{\"a\":1}", differs: true},
		{name: "missing line", want: `{"a":1}`, got: "", differs: true},
		{name: "last digit", want: `{"a":0.3}`, got: `{"a":0.30000000000000004}`, differs: true},
		{name: "null or empty", want: `{"a":null}`, got: `{"a":""}`, differs: true},
		{name: "points are text", want: `{"METRICS":"{\"1\":1.0}"}`, got: `{"METRICS":"{\"1\":1}"}`, differs: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			want, err := Parse(test.want)
			if err != nil {
				t.Fatalf("parsing the wanted lines: %v", err)
			}
			got, err := Parse(test.got)
			if err != nil {
				t.Fatalf("parsing the lines to compare: %v", err)
			}
			diff := Diff(want, got)
			if differs := diff != ""; differs != test.differs {
				t.Errorf("the diff is %q, want a difference: %t", diff, test.differs)
			}
		})
	}
}

func TestAFolderWithNoCasesIsAnError(t *testing.T) {
	if _, err := Load(t.TempDir()); err == nil {
		t.Error("no error")
	}
}
