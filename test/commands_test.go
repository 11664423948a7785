//go:build integration

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ams-consumer/internal/testbed/localstack"
	"ams-consumer/internal/timeline"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestPublishAndQuery(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.start()
	example, err := os.ReadFile("../examples/five-points.json")
	must(t, err)
	file := filepath.Join(t.TempDir(), "saved.json")
	must(t, os.WriteFile(file, []byte("\ufeff"+strings.NewReplacer("\n", "\r\n", "ttbigdata.test", "="+s.name, "dev1", s.name).Replace(string(example))), 0o600))

	if r := s.command("publish", file); r.status != 0 || !strings.Contains(r.stderr, "--now") {
		t.Errorf("want a warning that points to --now: %+v", r)
	}
	if r := s.command("publish", "--now", file); r.status != 0 || r.stderr != "" {
		t.Errorf("want no warning: %+v", r)
	}
	s.awaitDrained()
	if messages := s.messages(s.name); len(messages) != 2 || messages[0].Key != s.name {
		t.Errorf("want two messages keyed by host: %+v", messages)
	}

	type found struct {
		Sum, Max, Min float64
		Count         int
		Points        []struct{ Value float64 }
	}
	rows := decode[[]found](t, s.succeed("query", "--host", s.name, "--format", "json", "--points"))
	if diff := cmp.Diff([]found{{133, 99, 7, 5, []struct{ Value float64 }{{7}, {8}, {9}, {99}, {10}}}}, rows); diff != "" {
		t.Error(diff)
	}
	if table := s.succeed("query", "--host", s.name, "--app", "ams%fake"); !strings.Contains(table, "▁▁▁█▁") {
		t.Errorf("want a sparkline:\n%s", table)
	}
	if csv := s.succeed("query", "--host", s.name, "--since", "2025-01-01", "--format", "csv"); strings.Count(csv, "\n'="+s.name) != 2 {
		t.Errorf("want both rows, with the name as text:\n%s", csv)
	}
	if r := s.command("query", "--host", s.name, "--app", "other", "--require-rows"); r.status != 1 {
		t.Errorf("want status 1: %+v", r)
	}
}

func TestSimulatedHostsAreStored(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	replica := s.start()
	sent := decode[struct{ Series float64 }](t, s.succeed("publish", "--simulate", "3", "--interval", "1s", "--duration", "2s", "--format", "json"))
	s.awaitDrained()
	stored, transient := replica.Metric("series_total", `"stored"`), replica.Metric("series_total", `"transient"`)
	if stored == 0 || transient == 0 || stored+transient != sent.Series {
		t.Errorf("%v series were sent, %v stored and %v transient", sent.Series, stored, transient)
	}
}

func TestLagCommand(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.load(1)
	time.Sleep(1100 * time.Millisecond)
	type lag struct {
		Messages   int     `json:"lag_messages"`
		Seconds    float64 `json:"lag_seconds"`
		Partitions []struct{ Owner string }
	}
	r := s.command("lag", "--format", "json", "--max-lag", "1s")
	if got := decode[lag](t, r.stdout); r.status != 1 || got.Messages != loadHosts || got.Seconds < 1 || got.Partitions[0].Owner != "" {
		t.Errorf("before the start: %+v", r)
	}
	s.start()
	s.awaitDrained()
	if got := decode[lag](t, s.succeed("lag", "--format", "json", "--max-lag", "1s")); got.Messages != 0 || got.Seconds != 0 || got.Partitions[0].Owner == "" {
		t.Errorf("when drained: %+v", got)
	}

	watch := s.binary.Command(t.Context(), "lag", "--watch", "--format", "json")
	output, err := watch.StdoutPipe()
	must(t, err)
	must(t, watch.Start())
	updates := json.NewDecoder(output)
	must(t, updates.Decode(new(lag)))
	must(t, updates.Decode(new(lag)))
	must(t, watch.Process.Signal(os.Interrupt))
	must(t, watch.Wait())
}

func TestReplayRemembersAndEnds(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	replica := s.start()
	badValue := timeline.Wrap(s.series(s.name, s.name, "true"))
	s.publish(badValue, "\x1b[2Jjunk", badValue)
	s.awaitDrained()
	between := time.Now().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(between))
	s.publish(badValue)
	s.awaitDrained()
	s.terminate(replica)

	if table := s.succeed("dlq", "list"); !strings.Contains(table, "bad_value  3") || strings.Contains(table, "\x1b") {
		t.Errorf("want counts, and no control character:\n%q", table)
	}
	replay := func(want string, flags ...string) {
		t.Helper()
		got := decode[struct {
			Replayed int
			Already  int `json:"already_replayed"`
		}](t, s.succeed(append([]string{"dlq", "replay", "--format", "json"}, flags...)...))
		if summary := fmt.Sprintf("%d now, %d before, %d waiting", got.Replayed, got.Already, s.behind()); summary != want {
			t.Errorf("replay %v: got %s, want %s", flags, summary, want)
		}
	}
	replay("4 now, 0 before, 0 waiting", "--dry-run")
	replay("1 now, 0 before, 1 waiting", "--since", between.Format(time.RFC3339))
	replay("2 now, 1 before, 3 waiting", "--reason", "bad_value")
	replay("1 now, 3 before, 4 waiting")
	replay("0 now, 4 before, 4 waiting")
	s.succeed("dlq", "list", "--require-empty")

	s.start() // They all fail again, and so does the next replay's.
	s.awaitDrained()
	s.succeed("dlq", "replay")
	s.awaitDrained()
	r := s.command("dlq", "list", "--format", "json", "--require-empty")
	if got := decode[struct{ Counts map[string]int }](t, r.stdout); r.status != 1 || !cmp.Equal(got.Counts, map[string]int{"bad_value": 9, "malformed": 3}) {
		t.Errorf("got status %d and counts %v", r.status, got.Counts)
	}
}

func TestCheckNamesEachFailureAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 0)
	nobody := "http://" + localstack.Address(localstack.FreePort(0))
	r := s.command("check", "--format", "json", "--ams-site", "absent.xml", "--phoenix-url", stack.QueryServer.URL+","+nobody, "--collector-url", nobody)
	got := map[string]string{}
	for _, f := range decode[[]struct{ Check, Status, Detail, Remedy string }](t, r.stdout) {
		if f.Status == "fail" && (f.Detail == "" || f.Remedy == "") {
			t.Errorf("want a cause and a remedy: %+v", f)
		}
		if f.Status != "ok" && !strings.Contains(f.Check, "ANNOUNCEMENT") { // Another test may have created it.
			got[f.Check] = f.Status
		}
	}
	want := map[string]string{"rule files": "fail", "topic " + s.name: "fail", "topic " + s.name + ".dlq": "warn", "query server " + nobody: "fail", "collector " + nobody: "fail"}
	if diff := cmp.Diff(want, got); diff != "" || r.status != 1 {
		t.Errorf("status %d\n%s", r.status, diff)
	}
	if created := s.succeed("setup", "--partitions", "2"); strings.Count(created, "created topic") != 2 || strings.Contains(created, "created table") {
		t.Errorf("want setup to create just the two topics:\n%s", created)
	}
	s.succeed("check")
}
