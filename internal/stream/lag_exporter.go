package stream

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const scrapeTimeout = 2 * time.Second

var (
	lagMessages = prometheus.NewDesc("ams_consumer_lag_messages",
		"End offset minus committed offset.", []string{"topic", "partition"}, nil)
	lagSeconds = prometheus.NewDesc("ams_consumer_lag_seconds",
		"Age of the oldest uncommitted message.", []string{"topic", "partition"}, nil)
)

// LagExporter gives Prometheus the lag of the partitions that this process owns, and of those that nobody owns.
type LagExporter struct {
	client *Client
	topic  string
	// lastKnown holds each partition's latest lag that has offsets. It stands in while the partition has no leader.
	lastKnown map[int]Lag
	exported  atomic.Pointer[[]Lag]

	scraping sync.Mutex
	// timed holds each partition's latest lag whose Oldest is known.
	timed map[int]Lag
}

// NewLagExporter returns an exporter that has nothing to export until its first Update.
func (c *Client) NewLagExporter(topic string) *LagExporter {
	e := &LagExporter{client: c, topic: topic, lastKnown: map[int]Lag{}, timed: map[int]Lag{}}
	e.exported.Store(new([]Lag))
	return e
}

// Update takes the result of a poll. One goroutine at a time may call it.
func (e *LagExporter) Update(state GroupState) {
	var exported []Lag
	for _, lag := range state.lags {
		if lag.Err == nil {
			e.lastKnown[lag.Partition] = lag
		}
		known, isKnown := e.lastKnown[lag.Partition]
		if isKnown && (lag.Owner == "" || state.owns(lag.Partition)) {
			exported = append(exported, known)
		}
	}
	e.exported.Store(&exported)
}

// Describe implements prometheus.Collector.
func (e *LagExporter) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- lagMessages
	descriptions <- lagSeconds
}

// Collect implements prometheus.Collector.
func (e *LagExporter) Collect(samples chan<- prometheus.Metric) {
	e.scraping.Lock()
	defer e.scraping.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	for _, lag := range *e.exported.Load() {
		lag.Oldest = e.oldest(ctx, lag)
		labels := []string{e.topic, strconv.Itoa(lag.Partition)}
		seconds := lag.Age(time.Now()).Seconds()
		samples <- prometheus.MustNewConstMetric(lagMessages, prometheus.GaugeValue, float64(lag.Messages()), labels...)
		samples <- prometheus.MustNewConstMetric(lagSeconds, prometheus.GaugeValue, seconds, labels...)
	}
}

// oldest returns the time of the oldest uncommitted message. That takes a fetch, so it is done only for a scrape, and
// once for each offset.
func (e *LagExporter) oldest(ctx context.Context, lag Lag) time.Time {
	if lag.Messages() == 0 {
		delete(e.timed, lag.Partition)
		return time.Time{}
	}
	if known, ok := e.timed[lag.Partition]; ok && known.head == lag.head {
		return known.Oldest
	}
	lag.Oldest = e.client.timeAt(ctx, e.topic, lag.head)
	if !lag.Oldest.IsZero() {
		e.timed[lag.Partition] = lag
	}
	return e.timed[lag.Partition].Oldest
}
