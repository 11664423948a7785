//go:build integration

package test

import (
	"fmt"
	"net/http"
	"testing"

	"ams-consumer/internal/timeline"
)

// These follow the runbook's section on several clusters.

func TestClustersThatShareACollector(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.useSite(siteKeys{"support.multiple.clusters": "true", "default.instanceid": "east"})
	s.start()
	// Each cluster has its own gateway. Both send the same name, host and time, and east's sinks set no instance.
	for instance, value := range map[string]int{"": 1, "west": 2} {
		series := fmt.Sprintf(`{"metricname":%q,"appid":"shop","hostname":%[1]q,"instanceid":%q,`+
			`"starttime":%[3]d,"metrics":{"%[3]d":%d}}`, s.name, instance, s.epoch.UnixMilli(), value)
		s.wantReply(s.startGateway().post(timeline.Wrap(series)), http.StatusOK, replyLimit)
	}
	s.awaitDrained()
	for instance, want := range map[string]float64{"east": 1, "west": 2} {
		output := s.succeed("query", "--metric", s.name, "--instance", instance, "--since", "2d", "--format", "json")
		rows := decode[[]struct{ Sum float64 }](t, output)
		mustHaveLength(t, "rows of "+instance, rows, 1)
		wantValue(t, "the sum of "+instance, rows[0].Sum, want)
	}
}

func TestClustersThatShareOnlyKafka(t *testing.T) {
	t.Parallel()
	east := newScenario(t, 0)
	west := newScenario(t, 0)
	east.succeed("setup")
	west.succeed("setup")
	east.succeed("check")
	east.start()
	// West's Query Server is down.
	stalled := west.launch("--phoenix-url", "http://"+freeAddress())
	west.awaitUnready(stalled, "phoenix")
	west.load(1)
	east.load(1)
	east.verify()
	wantValue(t, "west's uncommitted messages", west.behind(), loadHosts)
}
