//go:build integration

package test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ams-consumer/internal/timeline"
)

func TestLoadIsStoredAndTheLogIsQuiet(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 3)
	replica := s.start()
	s.load(100)
	s.verify()
	if status, _ := replica.Get("/debug/pprof/"); status != http.StatusNotFound {
		t.Errorf("/debug/pprof/ is %d without --pprof", status)
	}
	s.terminate(replica)
	log := replica.Log()
	lines := strings.Count(log, "\n")
	if lines > 5 {
		t.Errorf("the log has %d lines, want at most 5:\n%s", lines, log)
	}
	if strings.Count(log, `{"level":"info"`) != lines {
		t.Errorf("want every line at level info:\n%s", log)
	}
}

func TestMetricsCountEveryOutcome(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	site := filepath.Join(t.TempDir(), "ams-site.xml")
	const blacklist = `<configuration><property>
		<name>timeline.metrics.apps.blacklist</name><value>noisy</value>
	</property></configuration>`
	must(t, os.WriteFile(site, []byte(blacklist), 0o600))
	replica := s.start("--ams-site", site, "--record-ttl", "1h")
	s.publish(timeline.Wrap(
		s.series(s.name+".stored", s.name, "1"),
		s.series("topology."+s.name, s.name, "1"),
		strings.Replace(s.series(s.name+".filtered", s.name, "1"), "shop", "noisy", 1),
		s.series(s.name+".empty", s.name, `"Infinity"`),
		s.series(s.name+".bad", s.name, "true"),
	), "not JSON")
	s.awaitDrained()

	want := map[string]float64{
		`messages_total`:          2,
		`freshness_seconds_count`: 2,
		`expired_rows_total`:      1,
		`late_rows_total`:         1,
		`skipped_offsets_total`:   0,
		`write_errors_total`:      0,
		`query_server_up`:         1,

		`series_total outcome="stored"`:      1,
		`series_total outcome="transient"`:   1,
		`series_total outcome="filtered"`:    1,
		`series_total outcome="empty"`:       1,
		`series_total outcome="dead_letter"`: 2,

		`dead_letters_total reason="bad_value"`: 1,
		`dead_letters_total reason="malformed"`: 1,

		`rows_written_total table="METRIC_RECORD_UUID"`:    1,
		`rows_written_total table="METRIC_TRANSIENT"`:      1,
		`rows_written_total table="METRICS_METADATA_UUID"`: 4,
	}
	got := map[string]float64{}
	for sample := range want {
		fields := strings.Fields(sample)
		got[sample] = s.metric(replica, fields[0], fields[1:]...)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDeadLetterHoldsOnlyTheBadSeries(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.start()
	bad := s.series(s.name+".bad", s.name, `"1,5"`)
	s.publish(timeline.Wrap(), timeline.Wrap(s.series(s.name+".good", s.name, "1"), bad), "\xff\xfe")
	s.awaitDrained()

	letters := s.messages(s.name + ".dlq")
	mustHaveLength(t, "dead letters", letters, 2)
	wantValue(t, "rows", len(s.records()), 1)
	first := letters[0]
	wantValue(t, "the key", first.Key, "key")
	wantValue(t, "the value", first.Value, timeline.Wrap(bad))
	wantValue(t, "ams-reason", first.Header("ams-reason"), "bad_value")
	wantValue(t, "ams-topic", first.Header("ams-topic"), s.name)
	wantValue(t, "ams-partition", first.Header("ams-partition"), "0")
	wantValue(t, "ams-offset", first.Header("ams-offset"), "1")
	wantSubstring(t, "ams-detail", first.Header("ams-detail"), `"1,5"`)
	wantValue(t, "the second dead letter", letters[1].Value, "\xff\xfe")
}

func TestTransientSinks(t *testing.T) {
	t.Parallel()
	sinks := map[string]struct{ rows, messages int }{
		"phoenix": {rows: 1},
		"kafka":   {messages: 1},
		"discard": {},
	}
	for sink, want := range sinks {
		t.Run(sink, func(t *testing.T) {
			t.Parallel()
			s := newScenario(t, 1)
			if sink != "kafka" { // With the Kafka sink, the replica creates the topic.
				s.createTopic(s.name+".transient", 1)
			}
			s.start("--transient-sink", sink)
			series := s.series("topology."+s.name, s.name, "7")
			s.publish(timeline.Wrap(s.series(s.name+".kept", s.name, "1"), series))
			s.awaitDrained()
			rows := selectRows(t, `SELECT * FROM METRIC_TRANSIENT WHERE METRIC_NAME = ?`, "topology."+s.name)
			wantValue(t, "transient rows", len(rows), want.rows)
			wantValue(t, "records", len(s.records()), 1)
			messages := s.messages(s.name + ".transient")
			mustHaveLength(t, "transient messages", messages, want.messages)
			if sink == "kafka" {
				wantValue(t, "the message's value", messages[0].Value, timeline.Wrap(series))
				wantValue(t, "the message's key", messages[0].Key, s.name)
			}
		})
	}
}

func TestShorterTTLLeavesExistingRowsVisible(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	first := s.start()
	s.load(1)
	s.awaitDrained()
	s.terminate(first)
	s.succeed("setup", "--record-ttl", "1m")
	s.start("--record-ttl", "1m")
	s.verify() // The rows are hours old.
}

// The work in hand has 10 s, so no other test may keep Phoenix busy meanwhile.
func TestSIGTERMCommitsTheWorkInHand(t *testing.T) {
	s := newScenario(t, 3)
	s.load(300)
	replica := s.start()
	s.awaitMetric(replica, 1, "messages_total")
	s.terminate(replica)
	// Nothing was written without being committed, and nothing committed without being written.
	committed := 300*loadHosts - int(s.behind())
	if stored := len(s.records()); stored != committed*loadNames {
		t.Errorf("%d messages of %d series are committed, and %d rows stored", committed, loadNames, stored)
	}
	if lag := s.succeed("lag"); strings.Contains(lag, "ams-consumer@") {
		t.Errorf("the replica did not leave the group:\n%s", lag)
	}
	s.start()
	s.verify()
}

func TestLastRowForAKeyStands(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	var messages []string
	for value := range 3000 {
		messages = append(messages, timeline.Wrap(s.series(s.name+".m", s.name, fmt.Sprint(value))))
	}
	s.publish(messages...)
	s.start("--phoenix-commit-rows", "20") // Small Phoenix commits put many pipeline batches under way at once.
	s.awaitDrained()
	if got := s.records()[s.keyAtEpoch(s.name+".m", s.name)]; got.sum != 2999 {
		t.Errorf("got %+v, want the last value, 2999", got)
	}
}
