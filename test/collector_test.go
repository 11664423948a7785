//go:build integration

package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"ams-consumer/internal/timeline"
)

// strictCollector answers 404, as the real one does, to anything but the plain form.
type strictCollector struct {
	url    string
	isDown atomic.Bool

	mu sync.Mutex
	// heard counts the series of each metric and of each host.
	heard   map[string]int
	refused []error
}

func newStrictCollector(t *testing.T) *strictCollector {
	c := &strictCollector{heard: map[string]int{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /ws/v1/timeline/metrics", func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if err := c.accept(r); err != nil {
			c.refused = append(c.refused, err)
			w.WriteHeader(http.StatusNotFound)
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *strictCollector) accept(r *http.Request) error {
	if contentType := r.Header.Get("Content-Type"); contentType != "application/json" {
		return fmt.Errorf("the Content-Type is %q", contentType)
	}
	var message map[string][]map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		return fmt.Errorf("not a JSON message: %w", err)
	}
	if len(message) != 1 {
		return fmt.Errorf("the message has %d keys, want 1", len(message))
	}
	for _, series := range message["metrics"] {
		if err := c.acceptSeries(series); err != nil {
			return fmt.Errorf("%w: %s", err, series)
		}
	}
	return nil
}

func (c *strictCollector) acceptSeries(series map[string]json.RawMessage) error {
	var name, host, units string
	var start int64
	var points map[int64]json.RawMessage
	// A struct would not do, because encoding/json matches its fields in any case and the collector does not.
	fields := map[string]any{
		"metricname": &name,
		"hostname":   &host,
		"units":      &units,
		"starttime":  &start,
		"metrics":    &points,
		"appid":      new(string),
		"instanceid": new(string),
		"type":       new(string),
		"metadata":   new(map[string]string),
	}
	for key, value := range series {
		field, isKnown := fields[key]
		if !isKnown {
			return fmt.Errorf("the key %s is unknown", key)
		}
		if err := json.Unmarshal(value, field); err != nil {
			return fmt.Errorf("%s is %s: %w", key, value, err)
		}
	}
	switch {
	case name == "":
		return errors.New("the series has no name")
	case host == "":
		return errors.New("the series has no host")
	case start == 0:
		return errors.New("the series has no start time")
	case len(points) == 0:
		return errors.New("the series has no points")
	case len(units) > 20:
		return errors.New("the units do not fit their column")
	}
	c.heard[name]++
	c.heard[host]++
	return nil
}

func (c *strictCollector) awaitHeard(t *testing.T, names ...string) map[string]int {
	t.Helper()
	var heard map[string]int
	eventually(t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.refused) > 0 {
			t.Fatalf("the collector refused: %v", c.refused[0])
		}
		heard = maps.Clone(c.heard)
		if at := slices.IndexFunc(names, func(name string) bool { return heard[name] == 0 }); at >= 0 {
			return fmt.Errorf("%s was not announced", names[at])
		}
		return nil
	})
	return heard
}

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
