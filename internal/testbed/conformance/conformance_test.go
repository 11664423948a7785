package conformance

import "testing"

func TestDiff(t *testing.T) {
	for _, test := range []struct {
		name, want, got string
		differs         bool
	}{
		{"line order", "{\"a\":1}\n{\"a\":2}", "{\"a\":2.0}\n{\"a\":1}", false},
		{"app order", `{"APP_IDS":"a,b"}`, `{"APP_IDS":"b,a"}`, false},
		{"sign of zero", `{"METRIC_MIN":0.0}`, `{"METRIC_MIN":-0.0}`, false},
		{"detail", `{"dead_letter":"malformed"}`, `{"dead_letter":"malformed","detail":"x"}`, false},
		{"repeated line", `{"a":1}`, "{\"a\":1}\n{\"a\":1}", true},
		{"missing line", `{"a":1}`, "", true},
		{"last digit", `{"a":0.3}`, `{"a":0.30000000000000004}`, true},
		{"null or empty", `{"a":null}`, `{"a":""}`, true},
		{"points are text", `{"METRICS":"{\"1\":1.0}"}`, `{"METRICS":"{\"1\":1}"}`, true},
	} {
		want, wantErr := Parse(test.want)
		got, gotErr := Parse(test.got)
		if diff := Diff(want, got); wantErr != nil || gotErr != nil || (diff != "") != test.differs {
			t.Errorf("%s: diff %q, errors %v and %v", test.name, diff, wantErr, gotErr)
		}
	}
}

func TestAFolderWithNoCasesIsAnError(t *testing.T) {
	if _, err := Load(t.TempDir()); err == nil {
		t.Error("no error")
	}
}
