//go:build integration

package test

import (
	"fmt"
	"strings"
	"testing"

	"ams-consumer/internal/timeline"
)

func TestCollectorsHearOfNewNamesThroughOutagesAndRestarts(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	healthy := newStrictCollector(t)
	broken := newStrictCollector(t)
	s.binary = s.binary.With("collector-url", healthy.url+","+broken.url+"/")
	replica := s.start()
	s.succeed("check")
	broken.isDown.Store(true)

	pair := collidingHosts(s.name, 1)[0]
	loose := fmt.Sprintf(`{"metricName":"%s.loose","appId":"shop","hostName":%q,"startTime":"%d","colour":"red",
		"units":"tuples per second per bolt","metricValues":{"1":NaN,"2":" 3 "}}`, s.name, pair[0], s.epoch.UnixMilli())
	series := []string{loose, s.series(s.name+".collided", pair[1], "1"), s.series("topology."+s.name, s.name, "1")}
	want := []string{s.name + ".loose", pair[0], "topology." + s.name, s.name}
	for i := range 1200 { // More than one page of the outbox.
		want = append(want, fmt.Sprint(s.name, ".m", i))
		series = append(series, s.series(want[len(want)-1], s.name, "1"))
	}
	s.publish(timeline.Wrap(series...))
	s.awaitDrained() // The broken collector holds nothing up.
	if heard := healthy.awaitHeard(t, want...); heard[pair[1]] > 0 {
		t.Error("a series whose UUID is not the collector's hash was announced")
	}
	s.awaitMetric(replica, 1, "announce_errors_total", strings.TrimPrefix(broken.url, "http://"))
	s.awaitMetric(replica, 1200, "announced_series_total")
	s.awaitReady(replica)
	s.awaitAnnounced(healthy)
	s.terminate(replica)

	// These names never come again, and the new process has never seen them.
	broken.isDown.Store(false)
	s.start()
	broken.awaitHeard(t, want...)

	// A name that was announced is not announced again.
	s.publish(timeline.Wrap(s.series(s.name+".m7", s.name, "2"), s.series(s.name+".later", s.name, "2")))
	if heard := broken.awaitHeard(t, s.name+".later"); heard[s.name+".m7"] != 1 {
		t.Errorf("a known name was announced %d times", heard[s.name+".m7"])
	}
}
