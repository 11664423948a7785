package stream

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestLagSecondsWhenTheFetchFails(t *testing.T) {
	client := New(Config{Brokers: []string{"127.0.0.1:0"}})
	defer client.Close()
	client.transport.Dial = func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("no broker")
	}
	exporter := client.NewLagExporter("topic")
	registry := prometheus.NewRegistry()
	registry.MustRegister(exporter)
	secondsAt := func(committed int64) float64 {
		exporter.Update(GroupState{lags: []Lag{{Committed: committed, End: 30, head: position{offset: committed}}}})
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		return families[1].GetMetric()[0].GetGauge().GetValue()
	}
	if got := secondsAt(0); got <= 0 {
		t.Errorf("with no time ever read: %v seconds", got)
	}
	exporter.timed[0] = Lag{End: 10, Oldest: time.Now().Add(-time.Hour)}
	if got := secondsAt(5); got < 3600 {
		t.Errorf("within a backlog that was an hour old: %v seconds", got)
	}
	if got := secondsAt(10); got >= 3600 {
		t.Errorf("past that backlog: %v seconds", got)
	}
}
