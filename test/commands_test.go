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
	edits := strings.NewReplacer("\n", "\r\n", "ttbigdata.test", "="+s.name, "dev1", s.name)
	must(t, os.WriteFile(file, []byte("\ufeff"+edits.Replace(string(example))), 0o600))

	old := s.command("publish", file)
	old.wantExitStatus(t, 0)
	wantSubstring(t, "the warning of publish", old.stderr, "--now")
	current := s.command("publish", "--now", file)
	current.wantExitStatus(t, 0)
	wantValue(t, "the warning of publish --now", current.stderr, "")
	s.awaitDrained()
	messages := s.messages(s.name)
	mustHaveLength(t, "messages", messages, 2)
	if messages[0].Key != s.name {
		t.Errorf("the key is %q, want the host", messages[0].Key)
	}

	type found struct {
		Sum, Max, Min float64
		Count         int
		Points        []struct{ Value float64 }
	}
	rows := decode[[]found](t, s.succeed("query", "--host", s.name, "--format", "json", "--points"))
	points := []struct{ Value float64 }{{7}, {8}, {9}, {99}, {10}}
	if diff := cmp.Diff([]found{{Sum: 133, Max: 99, Min: 7, Count: 5, Points: points}}, rows); diff != "" {
		t.Error(diff)
	}
	if table := s.succeed("query", "--host", s.name, "--app", "ams%fake"); !strings.Contains(table, "▁▁▁█▁") {
		t.Errorf("want a sparkline:\n%s", table)
	}
	csv := s.succeed("query", "--host", s.name, "--since", "2025-01-01", "--format", "csv")
	if strings.Count(csv, "\n'="+s.name) != 2 {
		t.Errorf("want both rows, with the name as text:\n%s", csv)
	}
	s.command("query", "--host", s.name, "--app", "other", "--require-rows").wantExitStatus(t, 1)
}

func TestSimulatedHostsAreStored(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	replica := s.start()
	summary := s.succeed("publish", "--simulate", "3", "--interval", "1s", "--duration", "2s", "--format", "json")
	sent := decode[struct{ Series float64 }](t, summary)
	s.awaitDrained()
	stored := s.metric(replica, "series_total", `outcome="stored"`)
	if stored == 0 {
		t.Error("no series was stored")
	}
	transient := s.metric(replica, "series_total", `outcome="transient"`)
	if transient == 0 {
		t.Error("no series was transient")
	}
	if stored+transient != sent.Series {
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
	r.wantExitStatus(t, 1)
	before := decode[lag](t, r.stdout)
	wantValue(t, "lag_messages before the start", before.Messages, loadHosts)
	if before.Seconds < 1 {
		t.Errorf("lag_seconds is %v before the start, want at least 1", before.Seconds)
	}
	wantValue(t, "the owner before the start", before.Partitions[0].Owner, "")

	s.start()
	s.awaitDrained()
	drained := decode[lag](t, s.succeed("lag", "--format", "json", "--max-lag", "1s"))
	wantValue(t, "lag_messages when drained", drained.Messages, 0)
	wantValue(t, "lag_seconds when drained", drained.Seconds, 0)
	if drained.Partitions[0].Owner == "" {
		t.Error("the partition has no owner while a replica runs")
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

	table := s.succeed("dlq", "list")
	wantSubstring(t, "dlq list", table, "bad_value  3")
	if strings.Contains(table, "\x1b") {
		t.Errorf("dlq list prints a control character:\n%q", table)
	}
	replay := func(want string, flags ...string) {
		t.Helper()
		got := decode[struct {
			Replayed int
			Already  int `json:"already_replayed"`
		}](t, s.succeed(append([]string{"dlq", "replay", "--format", "json"}, flags...)...))
		summary := fmt.Sprintf("%d now, %d before, %d waiting", got.Replayed, got.Already, s.behind())
		if summary != want {
			t.Errorf("replay %v: got %s, want %s", flags, summary, want)
		}
	}
	replay("4 now, 0 before, 0 waiting", "--dry-run")
	replay("1 now, 0 before, 1 waiting", "--since", between.Format(time.RFC3339))
	replay("2 now, 1 before, 3 waiting", "--reason", "bad_value")
	replay("1 now, 3 before, 4 waiting")
	replay("0 now, 4 before, 4 waiting")
	s.succeed("dlq", "list", "--require-empty")

	s.start() // The replayed messages all fail again, and so do those of the next replay.
	s.awaitDrained()
	s.succeed("dlq", "replay")
	s.awaitDrained()
	r := s.command("dlq", "list", "--format", "json", "--require-empty")
	r.wantExitStatus(t, 1)
	listed := decode[struct{ Counts map[string]int }](t, r.stdout)
	wantValue(t, "the counts of dlq list", listed.Counts, map[string]int{"bad_value": 9, "malformed": 3})
}

func TestCheckNamesEachFailureAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 0)
	nobody := "http://" + localstack.Address(localstack.FreePort(0))
	r := s.command("check", "--format", "json", "--ams-site", "absent.xml",
		"--phoenix-url", stack.QueryServer.URL+","+nobody, "--collector-url", nobody)
	r.wantExitStatus(t, 1)
	got := map[string]string{}
	for _, f := range decode[[]struct{ Check, Status, Detail, Remedy string }](t, r.stdout) {
		if f.Status == "fail" && f.Detail == "" {
			t.Errorf("a failure has no cause: %+v", f)
		}
		if f.Status == "fail" && f.Remedy == "" {
			t.Errorf("a failure has no remedy: %+v", f)
		}
		if f.Status != "ok" && !strings.Contains(f.Check, "ANNOUNCEMENT") { // Another test may have created it.
			got[f.Check] = f.Status
		}
	}
	want := map[string]string{
		"rule files":               "fail",
		"topic " + s.name:          "fail",
		"topic " + s.name + ".dlq": "warn",
		"query server " + nobody:   "fail",
		"collector " + nobody:      "fail",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	created := s.succeed("setup", "--partitions", "2")
	if strings.Count(created, "created topic") != 2 {
		t.Errorf("want setup to create two topics:\n%s", created)
	}
	if strings.Contains(created, "created table") {
		t.Errorf("want setup to create no table:\n%s", created)
	}
	s.succeed("check")
}
