package main

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"ams-consumer/internal/testbed/conformance"
)

func TestInspectPassesEveryCase(t *testing.T) {
	cases, err := conformance.Load("../../testdata/cases")
	if err != nil || len(cases) < 80 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	isLetter := func(line conformance.Line) bool { return line["dead_letter"] != nil }
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			result := invoke(t, "", append([]string{"inspect", c.Path}, c.Flags...)...)
			got, err := conformance.Parse(result.out)
			if diff := conformance.Diff(c.Want, got); err != nil || diff != "" {
				t.Errorf("%v %s\n%s", err, result.err, diff)
			}
			wantStatus := 0
			if slices.ContainsFunc(c.Want, isLetter) {
				wantStatus = exitNegative
			}
			if result.status != wantStatus {
				t.Errorf("exit %d, want %d: %s", result.status, wantStatus, result.err)
			}
			for _, line := range got {
				if detail, _ := line["detail"].(string); isLetter(line) && detail == "" {
					t.Errorf("%v has no detail", line)
				}
			}
		})
	}
}

const (
	firstMessage  = `{"metrics":[{"metricname":"température","appid":"a","hostname":"h","metrics":{"1758095682384":7}}]}`
	secondMessage = `{"metrics":[{"metricname":"topology.x","appid":"a","hostname":"h","metrics":{"1758095682384":8}}]}`
	bothMessages  = firstMessage + "\n" + secondMessage + "\n"
)

func TestInspectReadsFilesAsPeopleSaveThem(t *testing.T) {
	want := invoke(t, bothMessages, "inspect", "-")
	if want.status != 0 || !strings.Contains(want.out, "température") || !strings.Contains(want.out, "METRIC_TRANSIENT") {
		t.Fatalf("%+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(bothMessages)
	for name, text := range map[string]string{
		"crlf":         strings.ReplaceAll(bothMessages, "\n", "\r\n\r\n"),
		"bom":          "\ufeff" + bothMessages,
		"joined files": "\ufeff" + firstMessage + "\ufeff" + secondMessage,
		"pretty":       strings.NewReplacer(",", ",\r\n\t", "[", " [\r\n\t").Replace(bothMessages),
		"array":        "[" + firstMessage + ",\n" + secondMessage + "]",
		"utf-16":       utf16,
	} {
		for _, file := range []string{"m.json", "m.jsonl"} {
			if got := invoke(t, "", "inspect", tempFile(t, file, text)); got != want {
				t.Errorf("%s in %s: got %+v", name, file, got)
			}
		}
	}
}

func TestInspectSaysWhatIsAmiss(t *testing.T) {
	const badLine = firstMessage + "\noops\n" + secondMessage
	for _, test := range []struct {
		file, text, flag string
		status, lines    int
		says             string
	}{
		{"m.jsonl", badLine, "", exitNegative, 6, `dead letters: 1; the first is malformed: line 1, column 1: found "oops"`},
		{"m.json", badLine, "", exitNegative, 1, "line 2, column 1"},
		{"m.json", strings.Replace(firstMessage, "é", "\xe9", 1), "", exitNegative, 1, "UTF-8"},
		{"m.json", "\r\n", "", 0, 0, "holds no message"},
		{"m.json", strings.Replace(firstMessage, `"appid"`, `"units":"°C","appid"`, 1), "", 0, 3, "CHAR(20)"},
		{"m.json", bothMessages, "--max-names=1", exitNegative, 4, "--max-names"},
		{"m.json", bothMessages, "absent.json", exitUsage, 0, "absent.json"},
	} {
		got := invoke(t, "", append([]string{"inspect", tempFile(t, test.file, test.text)}, strings.Fields(test.flag)...)...)
		if got.status != test.status || strings.Count(got.out, "\n") != test.lines || !strings.Contains(got.err, test.says) {
			t.Errorf("%+v:\ngot %+v", test, got)
		}
	}
}
