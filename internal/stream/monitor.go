package stream

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"ams-consumer/internal/health"
	"ams-consumer/internal/retry"
)

const (
	monitorInterval = time.Second
	scrapeTimeout   = 2 * time.Second
)

var (
	lagMessages = prometheus.NewDesc("ams_consumer_lag_messages",
		"End offset minus committed offset.", []string{"topic", "partition"}, nil)
	lagSeconds = prometheus.NewDesc("ams_consumer_lag_seconds",
		"Age of the oldest uncommitted message.", []string{"topic", "partition"}, nil)
)

// Monitor watches a group's lag, apart from the work, so that it keeps rising while Phoenix is down. It exports the
// partitions that this process owns, and those that nobody owns.
type Monitor struct {
	group    *Group
	exported atomic.Pointer[[]Lag]

	scraping sync.Mutex
	// timed holds each partition's latest lag whose Oldest is known.
	timed map[int]Lag
}

// Monitor returns a monitor that is not running yet.
func (g *Group) Monitor() *Monitor {
	m := &Monitor{group: g, timed: map[int]Lag{}}
	m.exported.Store(new([]Lag))
	return m
}

// Run polls Kafka until ctx ends. It also starts a rebalance when the topic gains partitions.
func (m *Monitor) Run(ctx context.Context) {
	g := m.group
	watch := g.board.Watch(health.Kafka)
	defer watch.Drop()
	var last []Lag
	for {
		assignment := g.current.Load()
		isOurs := func(lag Lag) bool {
			return lag.Owner == "" || assignment != nil && assignment.partitions[lag.Partition]
		}
		lags, isStable, err := g.client.lagsInOffsets(ctx, g.name, g.topic)
		if ctx.Err() != nil {
			return
		}
		if watch.Set(err); err == nil {
			for i, lag := range lags {
				if lag.Err != nil && i < len(last) {
					lags[i] = last[i]
				}
			}
			last = lags
			ours := slices.DeleteFunc(slices.Clone(lags), func(lag Lag) bool { return lag.Err != nil || !isOurs(lag) })
			m.exported.Store(&ours)
			// Only the leader's rejoin rebalances the group, and no member knows whether it is the leader.
			if isStable && assignment != nil && slices.ContainsFunc(lags, func(lag Lag) bool { return lag.Owner == "" }) {
				assignment.end()
			}
		}
		if !retry.Sleep(ctx, monitorInterval) {
			return
		}
	}
}

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- lagMessages
	descriptions <- lagSeconds
}

// Collect implements prometheus.Collector. Finding a message's time takes a fetch, so it is done only when asked for,
// and once for each offset.
func (m *Monitor) Collect(metrics chan<- prometheus.Metric) {
	m.scraping.Lock()
	defer m.scraping.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	for _, lag := range *m.exported.Load() {
		if lag.Messages() == 0 {
			delete(m.timed, lag.Partition)
		} else if known, ok := m.timed[lag.Partition]; !ok || known.oldest != lag.oldest {
			if lag.Oldest = m.group.client.timeAt(ctx, m.group.topic, lag.oldest); !lag.Oldest.IsZero() {
				m.timed[lag.Partition] = lag
			}
		}
		lag.Oldest = m.timed[lag.Partition].Oldest
		labels := []string{m.group.topic, strconv.Itoa(lag.Partition)}
		metrics <- prometheus.MustNewConstMetric(lagMessages, prometheus.GaugeValue, float64(lag.Messages()), labels...)
		metrics <- prometheus.MustNewConstMetric(lagSeconds, prometheus.GaugeValue, lag.Age(time.Now()).Seconds(), labels...)
	}
}
