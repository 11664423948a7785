//go:build integration

package test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"ams-consumer/internal/schema"
	"ams-consumer/internal/testbed/conformance"
)

// The cases share the tables, so this compares all that they add with all that they should. It runs alone.
func TestCasesThroughKafkaIntoPhoenix(t *testing.T) {
	cases, err := conformance.Load("../testdata/cases")
	must(t, err)
	byFlags := map[string][]conformance.Case{}
	for _, c := range cases {
		byFlags[fmt.Sprint(c.Flags)] = append(byFlags[fmt.Sprint(c.Flags)], c)
	}
	before := tableLines(t)
	var want, got []conformance.Line
	for _, group := range byFlags {
		s := newScenario(t, 1)
		s.start(group[0].Flags...)
		for _, c := range group {
			message, err := os.ReadFile(c.Path)
			must(t, err)
			s.publish(string(message))
			for _, line := range c.Want {
				if line = maps.Clone(line); line["dead_letter"] != nil {
					line["case"] = c.Name
				}
				want = append(want, line)
			}
		}
		s.awaitDrained()
		for _, letter := range s.letters() {
			got = append(got, conformance.Line{"dead_letter": string(letter.Reason), "case": group[letter.Offset].Name})
		}
	}
	for text, line := range tableLines(t) {
		if before[text] == nil {
			got = append(got, line)
		}
	}
	if diff := conformance.Diff(mergeShared(want), got); diff != "" {
		t.Error(diff)
	}
	t.Logf("%d cases, %d rows and dead letters", len(cases), len(got))
}

// tableLines returns the collector's tables, by each row's text, without the load of other tests.
func tableLines(t *testing.T) map[string]conformance.Line {
	lines := map[string]conformance.Line{}
	now := runStart.UnixMilli()
	for table, where := range map[string]string{
		schema.RecordTable:    fmt.Sprintf(" WHERE SERVER_TIME NOT BETWEEN %d AND %d", now-86_400_000, now+86_400_000),
		schema.TransientTable: "", schema.MetricTable: "", schema.HostTable: "", schema.InstanceHostTable: "",
	} {
		for _, r := range selectRows(t, `SELECT * FROM `+table+where) {
			r["table"] = table
			lines[fmt.Sprint(r)] = conformance.Line(r)
		}
	}
	return lines
}

// mergeShared leaves one line for a metric or a host that several cases use. A host has the apps of them all.
func mergeShared(lines []conformance.Line) []conformance.Line {
	metrics, hosts := map[string]bool{}, map[string]conformance.Line{}
	return slices.DeleteFunc(lines, func(line conformance.Line) (isRepeat bool) {
		switch line["table"] {
		case schema.MetricTable:
			isRepeat, metrics[fmt.Sprint(line)] = metrics[fmt.Sprint(line)], true
		case schema.HostTable:
			name := row(line).text("HOSTNAME")
			if isRepeat = hosts[name] != nil; !isRepeat {
				hosts[name] = line
			}
			apps := slices.Sorted(strings.SplitSeq(row(hosts[name]).text("APP_IDS")+","+row(line).text("APP_IDS"), ","))
			hosts[name]["APP_IDS"] = strings.Join(slices.Compact(apps), ",")
		}
		return isRepeat
	})
}
