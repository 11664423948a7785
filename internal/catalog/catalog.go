// Package catalog knows every metric and host, and their UUIDs. It keeps the metadata tables current, and commits
// what is new before any row that needs it. A series that tells it nothing new costs no query.
package catalog

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"ams-consumer/internal/rules"
	"ams-consumer/internal/timeline"
)

// Limits that keep memory and the APP_IDS cell bounded.
const (
	MaxHosts         = 1_000_000
	MaxAppListBytes  = 1 << 20
	maxInstanceHosts = 500_000
)

// Catalog mirrors the metadata tables. It remembers a change only once the change is committed.
type Catalog struct {
	tables   Tables
	maxNames int
	names    atomic.Int64

	mu            sync.Mutex
	metrics       metricIndex
	hosts         map[string]HostRow
	instanceHosts map[InstanceHost]bool
}

// New returns an empty catalog that takes at most maxNames metrics. Call Load before Resolve.
func New(tables Tables, maxNames int) *Catalog {
	return &Catalog{
		tables: tables, maxNames: maxNames,
		metrics: newMetricIndex(), hosts: map[string]HostRow{}, instanceHosts: map[InstanceHost]bool{},
	}
}

// Names returns how many metrics are known.
func (c *Catalog) Names() int { return int(c.names.Load()) }

// Load reads the metrics and hosts that the tables hold.
func (c *Catalog) Load(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts, err := c.tables.AllHosts(ctx)
	if err != nil {
		return fmt.Errorf("loading hosts: %w", err)
	}
	c.hosts = hosts
	return c.loadMetrics(ctx)
}

func (c *Catalog) loadMetrics(ctx context.Context) error {
	metrics := newMetricIndex()
	if err := c.tables.ScanMetrics(ctx, metrics.remember); err != nil {
		return fmt.Errorf("loading metric names: %w", err)
	}
	c.metrics = metrics
	c.names.Store(int64(len(metrics.known)))
	clear(c.instanceHosts)
	return nil
}

// Sighting is one series on its way through the catalog.
type Sighting struct {
	Series  *timeline.Series
	Verdict rules.Verdict

	// UUID is set by Resolve. A transient series has only the host's part.
	UUID UUID
	// Refusal is set by Resolve on a series that would take the catalog past a limit. Nothing of it is recorded.
	Refusal *timeline.Refusal
}

// MetricOf returns the metric that a series belongs to.
func MetricOf(series *timeline.Series) Metric {
	return Metric{series.Name, series.App, series.Instance}
}

// news is what a batch of series adds to the catalog, in the order that it came.
type news struct {
	metrics       []metricChange
	metricAt      map[Metric]int
	newNames      int
	hosts         []HostRow
	hostAt        map[string]int
	instanceHosts map[InstanceHost]bool
	waiting       []*Sighting
}

// Resolve commits what the series add to the metadata, and gives each its UUID. After an error it can be called again.
func (c *Catalog) Resolve(ctx context.Context, sightings []Sighting) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := news{metricAt: map[Metric]int{}, hostAt: map[string]int{}, instanceHosts: map[InstanceHost]bool{}}
	for i := range sightings {
		c.observe(&n, &sightings[i])
	}
	if err := c.registerHosts(ctx, n.hosts); err != nil {
		return fmt.Errorf("recording hosts: %w", err)
	}
	if err := c.registerMetrics(ctx, n.metrics); err != nil {
		return fmt.Errorf("recording metric names: %w", err)
	}
	if err := c.registerInstanceHosts(ctx, n.instanceHosts); err != nil {
		return fmt.Errorf("recording the hosts of instances: %w", err)
	}
	for _, s := range n.waiting {
		metric, _ := c.metrics.lookup(MetricOf(s.Series))
		s.UUID = join(metric.uuid, c.hosts[s.Series.Host].UUID)
	}
	return nil
}

func (c *Catalog) observe(n *news, s *Sighting) {
	series, id := s.Series, MetricOf(s.Series)
	hasRow := !s.Verdict.Stub || !s.Verdict.Transient
	metric, isKnown := c.metrics.lookup(id)
	metricAt, isPending := n.metricAt[id]
	isNewName := hasRow && !isKnown && !isPending

	host, hostIsKnown := c.hosts[series.Host]
	hostAt, hostIsPending := n.hostAt[series.Host]
	if hostIsPending {
		host = n.hosts[hostAt]
	}
	isNewApp := !host.HasApp(series.App)

	switch s.Refusal = nil; {
	case isNewName && len(c.metrics.known)+n.newNames >= c.maxNames:
		s.Refusal = overLimit("metricname", series.Name, fmt.Sprintf("%d names (--max-names)", c.maxNames))
	case !hostIsKnown && !hostIsPending && len(c.hosts)+len(n.hosts) >= MaxHosts:
		s.Refusal = overLimit("hostname", series.Host, fmt.Sprintf("%d hosts", MaxHosts))
	case isNewApp && len(host.Apps)+len(series.App) >= MaxAppListBytes:
		s.Refusal = overLimit("appid", series.App, "1 MiB of app names for one host")
	}
	if s.Refusal != nil {
		return
	}

	switch change := changeOf(s); {
	case isPending:
		n.metrics[metricAt].MetricRow = change.applyTo(n.metrics[metricAt].MetricRow)
	case isNewName, isKnown && hasRow && change.alters(metric):
		n.metricAt[id] = len(n.metrics)
		n.metrics = append(n.metrics, change)
		if isNewName {
			n.newNames++
		}
	}

	if isNewApp || host.UUID == (HostUUID{}) && !hostIsPending {
		if !hostIsPending {
			hostAt, n.hostAt[series.Host] = len(n.hosts), len(n.hosts)
			n.hosts = append(n.hosts, HostRow{Name: strings.Clone(series.Host), UUID: host.UUID})
		}
		n.hosts[hostAt].Apps = withApps(host.Apps, series.App)
	}

	if pair := (InstanceHost{series.Instance, series.Host}); pair.Instance != "" && series.App != "FLUME_HANDLER" && !c.instanceHosts[pair] {
		n.instanceHosts[pair] = true
	}

	s.UUID = join(metric.uuid, host.UUID)
	if metric.uuid == (MetricUUID{}) && !s.Verdict.Transient || host.UUID == (HostUUID{}) {
		n.waiting = append(n.waiting, s)
	}
}

func overLimit(field, value, limit string) *timeline.Refusal {
	return &timeline.Refusal{
		Reason: timeline.TooManyNames,
		Detail: fmt.Sprintf("%s %s is new, and the limit of %s is reached", field, timeline.Excerpt(value), limit),
	}
}

// registerInstanceHosts writes rows that are all key, so forgetting one costs only a repeated write.
func (c *Catalog) registerInstanceHosts(ctx context.Context, pairs map[InstanceHost]bool) error {
	var rows []InstanceHost
	for pair := range pairs {
		rows = append(rows, InstanceHost{strings.Clone(pair.Instance), strings.Clone(pair.Host)})
	}
	if err := c.tables.InsertInstanceHosts(ctx, rows); err != nil {
		return err
	}
	if len(c.instanceHosts) > maxInstanceHosts {
		clear(c.instanceHosts)
	}
	for _, row := range rows {
		c.instanceHosts[row] = true
	}
	return nil
}
