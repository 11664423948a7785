//go:build integration

package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/timeline"
)

func TestUpgradeFromTheRelease(t *testing.T) {
	if !dropTablesNewerThanTheRelease(t) {
		t.Parallel()
	}
	release, err := harness.BuildRelease(t.Context(), t.TempDir())
	must(t, err)
	s := newScenario(t, 0)
	rivals := newRivalNames(t)

	// The release stores rows, names that collide, dead letters and a replay mark.
	s.binary.Path = release
	releaseDDL := s.succeed("setup", "--print")
	s.succeed("setup", "--partitions", "2")
	oldReplica := s.start()
	s.load(2)
	s.publish(rivals.next(0), rivals.next(1))
	s.publish(timeline.Wrap(s.series(s.name, s.name, "true")), "junk")
	s.awaitDrained()
	s.succeed("dlq", "replay", "--reason", "bad_value") // The letter fails again, and becomes a third.
	s.awaitDrained()
	releaseUUIDs := rivals.uuids()
	releaseLetters := s.lettersAsListed()

	s.binary.Path = binary.Path
	todaysDDL := s.succeed("setup", "--print")
	for statement := range strings.SplitSeq(releaseDDL, ";") {
		if !strings.Contains(todaysDDL, strings.TrimSpace(statement)) {
			t.Fatalf("today's setup made the shared tables, and they no longer stand for the release's:\n%s", statement)
		}
	}

	// Today's binary shares the group with the release, and then takes over, all under load, as in the runbook.
	stopLoading := s.keepLoading()
	s.succeed("setup")
	s.succeed("check")
	newReplica := s.start("--no-create")
	s.awaitMetric(newReplica, 1, "messages_total")
	s.terminate(oldReplica)
	stopLoading()
	s.load(1)
	// The names come in the other order, so a binary that settled the collisions afresh would swap their UUIDs.
	s.publish(rivals.next(1), rivals.next(0))
	s.verifyRows()

	if diff := cmp.Diff(releaseUUIDs, rivals.uuids()); diff != "" {
		t.Errorf("the UUIDs of the names that collide (-release +today):\n%s", diff)
	}
	output := s.succeed("query", "--metric", rivals.prefix+"%", "--since", "2d", "--format", "json")
	queried := decode[[]rivalRow](t, output)
	byTime := cmpopts.SortSlices(func(a, b rivalRow) bool { return a.Time < b.Time })
	if diff := cmp.Diff(rivals.published, queried, byTime); diff != "" {
		t.Errorf("the rows that query reads (-want +got):\n%s", diff)
	}

	// A binary that did not continue from the release's offsets would have skipped rows, or made these letters again.
	letters := s.lettersAsListed()
	if diff := cmp.Diff(releaseLetters, letters); diff != "" {
		t.Errorf("the letters that dlq list shows (-release +today):\n%s", diff)
	}
	states := map[string]int{}
	for _, letter := range letters {
		states[fmt.Sprintf("%s replayed=%t", letter.Reason, letter.Replayed)]++
	}
	wantStates := map[string]int{
		"bad_value replayed=true":  1,
		"bad_value replayed=false": 1,
		"malformed replayed=false": 1,
	}
	if diff := cmp.Diff(wantStates, states); diff != "" {
		t.Errorf("which letters were replayed (-want +got):\n%s", diff)
	}
	s.succeed("check", "--no-create")
	lag := decode[struct{ Partitions []struct{ Owner string } }](t, s.succeed("lag", "--format", "json"))
	mustHaveLength(t, "partitions", lag.Partitions, 2)
	for _, partition := range lag.Partitions {
		wantSubstring(t, "a partition's owner", partition.Owner, "ams-consumer@")
	}
	s.terminate(newReplica)
}

// dropTablesNewerThanTheRelease takes those of the product's own tables that the release does not know out of the
// shared HBase, until the test ends. It reports whether there were any, because other tests then cannot run.
func dropTablesNewerThanTheRelease(t *testing.T) bool {
	t.Helper()
	newer := selectRows(t, `SELECT TABLE_NAME FROM SYSTEM.CATALOG
		WHERE TABLE_TYPE = 'u' AND TABLE_NAME LIKE 'AMS_CONSUMER%'
		AND TABLE_NAME NOT IN ('AMS_CONSUMER_UUID_OWNER', 'AMS_CONSUMER_ANNOUNCEMENT')`)
	for _, table := range newer {
		t.Logf("dropping %s, which the release does not make", table.text("TABLE_NAME"))
		replaceTable(t, table.text("TABLE_NAME"))
	}
	return len(newer) > 0
}

// shownLetter is a dead letter as `dlq list` prints it.
type shownLetter struct {
	Time, Reason, Detail, Key, Value string
	Topic                            string `json:"source_topic"`
	Partition                        int    `json:"source_partition"`
	Offset                           int64  `json:"source_offset"`
	Replayed                         bool
}

func (s *scenario) lettersAsListed() []shownLetter {
	s.t.Helper()
	return decode[struct{ Letters []shownLetter }](s.t, s.succeed("dlq", "list", "--format", "json")).Letters
}

// rivalRow is a row as `query` prints it.
type rivalRow struct {
	Metric, App, Host string
	Time              int64
	Sum               float64
}

// rivalNames is two series whose metric names have the same hash, and whose host names do too.
type rivalNames struct {
	t         *testing.T
	prefix    string
	epoch     time.Time
	series    [2]rivalRow
	published []rivalRow
}

func newRivalNames(t *testing.T) *rivalNames {
	t.Helper()
	// Another scenario lends its name and its minute, which keeps these rows apart from those of the load.
	lender := newScenario(t, 0)
	prefix := lender.name + "."
	hosts := collidingHosts(lender.name, 1)[0]
	// The hash is of the metric name and the app, with nothing between them.
	series := [2]rivalRow{
		{Metric: prefix + "ab", App: "c", Host: hosts[0]},
		{Metric: prefix + "a", App: "bc", Host: hosts[1]},
	}
	return &rivalNames{t: t, prefix: prefix, epoch: lender.epoch, series: series}
}

// next returns a message for one of the two series, with a time and a value that no earlier message had.
func (r *rivalNames) next(index int) string {
	number := len(r.published) + 1
	sent := r.series[index]
	sent.Time = r.epoch.UnixMilli() + int64(number)
	sent.Sum = float64(number)
	r.published = append(r.published, sent)
	return timeline.Wrap(fmt.Sprintf(`{"metricname":%q,"appid":%q,"hostname":%q,"starttime":%d,"metrics":{"%d":%d}}`,
		sent.Metric, sent.App, sent.Host, sent.Time, sent.Time, number))
}

// uuids returns the metric name or host name that has each UUID in the metadata tables.
func (r *rivalNames) uuids() map[string]string {
	r.t.Helper()
	owners := map[string]string{}
	for _, query := range []string{
		`SELECT UUID, METRIC_NAME AS NAME FROM METRICS_METADATA_UUID WHERE METRIC_NAME LIKE ?`,
		`SELECT UUID, HOSTNAME AS NAME FROM HOSTED_APPS_METADATA_UUID WHERE HOSTNAME LIKE ?`,
	} {
		for _, found := range selectRows(r.t, query, r.prefix+"%") {
			owners[found.text("UUID")] = found.text("NAME")
		}
	}
	if len(owners) != 4 {
		r.t.Fatalf("two metric names and two host names should have four UUIDs: %v", owners)
	}
	return owners
}
