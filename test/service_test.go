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
	if log := replica.Log(); strings.Count(log, "\n") > 5 || strings.Count(log, "\n") != strings.Count(log, `{"level":"info"`) {
		t.Errorf("want a few lines at level info:\n%s", log)
	}
}

func TestMetricsCountEveryOutcome(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	site := filepath.Join(t.TempDir(), "ams-site.xml")
	must(t, os.WriteFile(site, []byte(`<configuration><property><name>timeline.metrics.apps.blacklist</name><value>noisy</value></property></configuration>`), 0o600))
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
		`messages_total`: 2, `freshness_seconds_count`: 2, `expired_rows_total`: 1, `late_rows_total`: 1, `skipped_offsets_total`: 0,
		`series_total outcome="stored"`: 1, `series_total outcome="transient"`: 1, `series_total outcome="filtered"`: 1,
		`series_total outcome="empty"`: 1, `series_total outcome="dead_letter"`: 2,
		`dead_letters_total reason="bad_value"`: 1, `dead_letters_total reason="malformed"`: 1, `write_errors_total`: 0,
		`rows_written_total table="METRIC_RECORD_UUID"`: 1, `rows_written_total table="METRIC_TRANSIENT"`: 1,
		`rows_written_total table="METRICS_METADATA_UUID"`: 4, `query_server_up`: 1,
	}
	got := map[string]float64{}
	for sample := range want {
		fields := strings.Fields(sample)
		got[sample] = replica.Metric(fields[0], fields[1:]...)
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
	if len(letters) != 2 || len(s.records()) != 1 {
		t.Fatalf("got %d letters and %d rows, want 2 and 1", len(letters), len(s.records()))
	}
	first := letters[0]
	got := []string{first.Key, first.Value, first.Header("ams-reason"), first.Header("ams-topic"), first.Header("ams-partition"), first.Header("ams-offset"), letters[1].Value}
	if diff := cmp.Diff([]string{"key", timeline.Wrap(bad), "bad_value", s.name, "0", "1", "\xff\xfe"}, got); diff != "" {
		t.Error(diff)
	}
	if detail := first.Header("ams-detail"); !strings.Contains(detail, `"1,5"`) {
		t.Errorf("the detail %q does not name the value", detail)
	}
}

func TestTransientSinks(t *testing.T) {
	t.Parallel()
	for sink, want := range map[string]struct{ rows, messages int }{"phoenix": {1, 0}, "kafka": {0, 1}, "discard": {0, 0}} {
		t.Run(sink, func(t *testing.T) {
			t.Parallel()
			s := newScenario(t, 1)
			if sink != "kafka" { // There, run creates it.
				s.createTopic(s.name+".transient", 1)
			}
			s.start("--transient-sink", sink)
			series := s.series("topology."+s.name, s.name, "7")
			s.publish(timeline.Wrap(s.series(s.name+".kept", s.name, "1"), series))
			s.awaitDrained()
			rows, messages := selectRows(t, `SELECT * FROM METRIC_TRANSIENT WHERE METRIC_NAME = ?`, "topology."+s.name), s.messages(s.name+".transient")
			if len(rows) != want.rows || len(messages) != want.messages || len(s.records()) != 1 {
				t.Fatalf("got %d transient rows, %d messages and %d records, want %+v and 1", len(rows), len(messages), len(s.records()), want)
			}
			if sink == "kafka" && (messages[0].Value != timeline.Wrap(series) || messages[0].Key != s.name) {
				t.Errorf("got %+v", messages[0])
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

func TestSIGTERMCommitsTheWorkInHand(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 3)
	s.load(300)
	replica := s.start()
	s.awaitMetric(replica, 1, "messages_total")
	s.terminate(replica)
	// Nothing was written without being committed, and nothing committed without being written.
	if committed, stored := 300*loadHosts-int(s.behind()), len(s.records()); stored != committed*loadNames {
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
	s.start("--phoenix-commit-rows", "20") // So that many batches are under way at once.
	s.awaitDrained()
	if got := s.records()[recordKey{s.name + ".m", s.name, s.epoch.UnixMilli()}]; got.sum != 2999 {
		t.Errorf("got %+v, want the last value, 2999", got)
	}
}
