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

// The cases share the tables, so this test compares all that they add with all that they should. It runs alone.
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
				line = maps.Clone(line)
				if line["dead_letter"] != nil {
					line["case"] = c.Name
				}
				want = append(want, line)
			}
		}
		s.awaitDrained()
		for _, letter := range s.letters() {
			name := group[letter.Offset].Name
			got = append(got, conformance.Line{"dead_letter": string(letter.Reason), "case": name})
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
	const day = 86_400_000
	filters := map[string]string{
		schema.RecordTable:       fmt.Sprintf(" WHERE SERVER_TIME NOT BETWEEN %d AND %d", now-day, now+day),
		schema.TransientTable:    "",
		schema.MetricTable:       "",
		schema.HostTable:         "",
		schema.InstanceHostTable: "",
	}
	for table, where := range filters {
		for _, r := range selectRows(t, `SELECT * FROM `+table+where) {
			r["table"] = table
			lines[fmt.Sprint(r)] = conformance.Line(r)
		}
	}
	return lines
}

// mergeShared leaves one line for a metric or a host that several cases use. A host has the apps of them all.
func mergeShared(lines []conformance.Line) []conformance.Line {
	seenMetrics := map[string]bool{}
	hosts := map[string]conformance.Line{}
	var merged []conformance.Line
	for _, line := range lines {
		switch line["table"] {
		case schema.MetricTable:
			text := fmt.Sprint(line)
			if !seenMetrics[text] {
				seenMetrics[text] = true
				merged = append(merged, line)
			}
		case schema.HostTable:
			name := row(line).text("HOSTNAME")
			if hosts[name] == nil {
				hosts[name] = line
				merged = append(merged, line)
			}
			hosts[name]["APP_IDS"] = unionOfApps(row(hosts[name]).text("APP_IDS"), row(line).text("APP_IDS"))
		default:
			merged = append(merged, line)
		}
	}
	return merged
}

// unionOfApps joins two comma lists into one that is sorted and has no repeats.
func unionOfApps(first, second string) string {
	apps := slices.Sorted(strings.SplitSeq(first+","+second, ","))
	return strings.Join(slices.Compact(apps), ",")
}
