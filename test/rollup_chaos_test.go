//go:build integration && chaos

package test

import (
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/apache/calcite-avatica-go/v5/message"
	"google.golang.org/protobuf/proto"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/timeline"
)

func TestRollupsAfterAnOutageAndAKill(t *testing.T) {
	createRollupTables(t)
	s := newScenario(t, 3)
	s.useSite(shortIntervals())
	s.binary = s.binary.With("collector-version", "3")
	p := s.throughProxy()
	repairing := p.injectOnUpsert(clusterSecond, neverAnswer)
	first := s.start()

	// No collector runs here, so only late rows are rolled up. This load is late by its points.
	from := shortWindowAgo(20 * time.Minute)
	load := func(round int, start time.Time) {
		w := harness.Workload{
			Rounds: 1, Hosts: loadHosts, Names: loadNames, SeriesPerMessage: loadNames,
			NamePrefix: s.name + ".op", HostTag: "." + s.name, Start: start.Add(time.Duration(round) * 3 * time.Second),
		}
		must(t, harness.Publish(t.Context(), s.kafka, s.name, w.Messages()))
	}
	for round := range 10 {
		load(round, time.UnixMilli(from))
	}
	s.awaitMetric(first, 1, "messages_total")
	stack.QueryServer.Kill()
	// These rows are on time, and only the outage makes them late.
	fresh := time.Now()
	load(0, fresh)
	for round := 10; round < 41; round++ {
		load(round, time.UnixMilli(from))
		time.Sleep(time.Second)
	}
	must(t, stack.QueryServer.Start(t.Context()))

	awaitUpsert(t, repairing)
	s.kill(first)
	p.heal()
	s.start()
	s.start()
	s.awaitDrained()
	eventually(t, func() error {
		if open := s.rollupStatus(); len(open) > 0 {
			time.Sleep(2 * time.Second)
			return fmt.Errorf("windows await repair: %+v", open)
		}
		return nil
	})

	repaired := s.ownRollups(from - hourMillis)
	for _, table := range rollupTables {
		if len(repaired.of(table)) == 0 {
			t.Errorf("%s has no row", table)
		}
	}
	s.succeed(rollupArgs(from-minuteMillis, time.Now().UnixMilli())...)
	wantRollups(t, "against a full recompute", repaired, s.ownRollups(from-hourMillis), 0)
	t.Logf("compared %d rows", len(repaired))
}

// ownRollups returns the rows of the scenario's own metrics, from a time until now.
func (s *scenario) ownRollups(from int64) rollupRows {
	s.t.Helper()
	isOwn := map[string]bool{}
	for _, r := range selectRows(s.t, `SELECT UUID FROM METRICS_METADATA_UUID WHERE METRIC_NAME LIKE ?`, s.name+"%") {
		isOwn[r.text("UUID")] = true
	}
	rows := rollupsBetween(s.t, from, time.Now().UnixMilli())
	maps.DeleteFunc(rows, func(key rollupKey, _ aggregate) bool { return !isOwn[key.UUID[:32]] })
	return rows
}

// denyAccess answers as the Query Server does for a user who lacks one of HBase's permissions.
func denyAccess(e *exchange) {
	const cause = "org.apache.hadoop.hbase.security.AccessDeniedException: Insufficient permissions (action=WRITE)"
	// Messages with only ASCII text always encode.
	failure, _ := proto.Marshal(message.ErrorResponse_builder{
		ErrorMessage: cause, Exceptions: []string{cause}, HasExceptions: true,
	}.Build())
	body, _ := proto.Marshal(message.WireMessage_builder{
		Name: "org.apache.calcite.avatica.proto.Responses$ErrorResponse", WrappedMessage: failure,
	}.Build())
	e.answer(http.StatusInternalServerError, body)
}

func TestRollupObstaclesHoldUpNoOffset(t *testing.T) {
	createRollupTables(t)
	s := newScenario(t, 1)
	s.useSite(shortIntervals())
	s.createTopic(s.name+".dlq", 1)
	p := s.throughProxy()
	replica := s.start("--no-create")
	metric := s.name + ".late"
	window := shortWindowAgo(3 * time.Hour)
	// Each obstacle meets a late row in a window of its own.
	storeDespite := func(warning string) rollupKey {
		window += minuteMillis
		s.publish(timeline.Wrap(s.seriesFrom(metric, window+1, "5")))
		s.awaitDrained()
		s.awaitLogged(replica, warning)
		s.awaitMetric(replica, 1, "failing", `component="rollups"`)
		s.awaitReady(replica)
		return s.rowKey(hostMinute, metric, window+shortWindow-1000)
	}

	withoutLedger := storeDespite("table " + ledgerTable + " does not exist")
	wantValue(t, "the ledger exists under --no-create", tableExists(t, ledgerTable), false)
	wantSubstring(t, "the output of setup", s.succeed("setup"), "created table "+ledgerTable)

	withoutVersion := storeDespite("--collector-version")
	wantValue(t, "rollup rows without a version", len(rollupsBetween(t, 0, time.Now().UnixMilli())), 0)

	p.injectOnUpsert(ledgerTable, denyAccess)
	withoutPermission := storeDespite("AccessDeniedException")

	p.heal()
	upsertRows(t, rollupRows{inventedKey(clusterMinute, 1, window-1000): single(1)}) // This shows version 3.
	for _, key := range []rollupKey{withoutLedger, withoutVersion, withoutPermission} {
		s.awaitRollup(key, single(5))
	}
	eventually(t, func() error {
		if s.metric(replica, "failing", `component="rollups"`) > 0 {
			return fmt.Errorf("the repair still fails:\n%s", replica.Log())
		}
		return nil
	})
}
