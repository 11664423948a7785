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
	if err != nil {
		t.Fatal(err)
	}
	if len(cases) < 80 {
		t.Fatalf("got %d cases, want at least 80", len(cases))
	}
	isLetter := func(line conformance.Line) bool { return line["dead_letter"] != nil }
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			result := invoke(t, "", append([]string{"inspect", c.Path}, c.Flags...)...)
			got, err := conformance.Parse(result.out)
			if err != nil {
				t.Errorf("the output does not parse: %v\n%s", err, result.err)
			}
			if diff := conformance.Diff(c.Want, got); diff != "" {
				t.Errorf("the output differs: %s\n%s", result.err, diff)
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
	firstMessage = `{"metrics":[{"metricname":"température","appid":"a",` +
		`"hostname":"h","metrics":{"1758095682384":7}}]}`
	secondMessage = `{"metrics":[{"metricname":"topology.x","appid":"a",` +
		`"hostname":"h","metrics":{"1758095682384":8}}]}`
	bothMessages = firstMessage + "\n" + secondMessage + "\n"
)

func TestInspectReadsFilesAsPeopleSaveThem(t *testing.T) {
	want := invoke(t, bothMessages, "inspect", "-")
	if want.status != 0 {
		t.Fatalf("exit %d, want 0: %s", want.status, want.err)
	}
	wantSubstring(t, "the output", want.out, "température")
	wantSubstring(t, "the output", want.out, "METRIC_TRANSIENT")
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
	latin1 := strings.Replace(firstMessage, "é", "\xe9", 1)
	withUnits := strings.Replace(firstMessage, `"appid"`, `"units":"°C","appid"`, 1)
	for _, test := range []struct {
		file, text, flag string
		status, lines    int
		says             string
	}{
		{
			file: "m.jsonl", text: badLine, status: exitNegative, lines: 6,
			says: `dead letters: 1; the first is malformed: line 1, column 1: found "oops"`,
		},
		{file: "m.json", text: badLine, status: exitNegative, lines: 1, says: "line 2, column 1"},
		{file: "m.json", text: latin1, status: exitNegative, lines: 1, says: "UTF-8"},
		{file: "m.json", text: "\r\n", says: "holds no message"},
		{file: "m.json", text: withUnits, lines: 3, says: "CHAR(20)"},
		{file: "m.json", text: bothMessages, flag: "--max-names=1", status: exitNegative, lines: 4, says: "--max-names"},
		{file: "m.json", text: bothMessages, flag: "absent.json", status: exitUsage, says: "absent.json"},
	} {
		t.Run(test.says, func(t *testing.T) {
			args := append([]string{"inspect", tempFile(t, test.file, test.text)}, strings.Fields(test.flag)...)
			got := invoke(t, "", args...)
			wantValue(t, "exit status", got.status, test.status)
			wantValue(t, "lines of output", strings.Count(got.out, "\n"), test.lines)
			wantSubstring(t, "standard error", got.err, test.says)
		})
	}
}
