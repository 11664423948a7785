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
		tables:        tables,
		maxNames:      maxNames,
		metrics:       newMetricIndex(),
		hosts:         map[string]HostRow{},
		instanceHosts: map[InstanceHost]bool{},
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
	return Metric{Name: series.Name, App: series.App, Instance: series.Instance}
}

// pendingChanges is what the series of one call to Resolve add to the catalog, in the order that they came.
type pendingChanges struct {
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
	pending := pendingChanges{
		metricAt:      map[Metric]int{},
		hostAt:        map[string]int{},
		instanceHosts: map[InstanceHost]bool{},
	}
	for i := range sightings {
		c.observe(&pending, &sightings[i])
	}
	if err := c.registerHosts(ctx, pending.hosts); err != nil {
		return fmt.Errorf("recording hosts: %w", err)
	}
	if err := c.registerMetrics(ctx, pending.metrics); err != nil {
		return fmt.Errorf("recording metric names: %w", err)
	}
	if err := c.registerInstanceHosts(ctx, pending.instanceHosts); err != nil {
		return fmt.Errorf("recording the hosts of instances: %w", err)
	}
	for _, s := range pending.waiting {
		metric, _ := c.metrics.lookup(MetricOf(s.Series))
		s.UUID = join(metric.uuid, c.hosts[s.Series.Host].UUID)
	}
	return nil
}

func (c *Catalog) observe(pending *pendingChanges, s *Sighting) {
	series := s.Series
	id := MetricOf(series)
	hasRow := !s.Verdict.Stub || !s.Verdict.Transient
	metric, isKnown := c.metrics.lookup(id)
	metricAt, isPending := pending.metricAt[id]
	isNewName := hasRow && !isKnown && !isPending

	host, hostIsKnown := c.hosts[series.Host]
	hostAt, hostIsPending := pending.hostAt[series.Host]
	if hostIsPending {
		host = pending.hosts[hostAt]
	}
	isNewApp := !host.HasApp(series.App)

	s.Refusal = nil
	switch {
	case isNewName && len(c.metrics.known)+pending.newNames >= c.maxNames:
		s.Refusal = overLimit("metricname", series.Name, fmt.Sprintf("%d names (--max-names)", c.maxNames))
	case !hostIsKnown && !hostIsPending && len(c.hosts)+len(pending.hosts) >= MaxHosts:
		s.Refusal = overLimit("hostname", series.Host, fmt.Sprintf("%d hosts", MaxHosts))
	case isNewApp && len(host.Apps)+len(series.App) >= MaxAppListBytes:
		s.Refusal = overLimit("appid", series.App, "1 MiB of app names for one host")
	}
	if s.Refusal != nil {
		return
	}

	switch change := changeOf(s); {
	case isPending:
		pending.metrics[metricAt].MetricRow = change.applyTo(pending.metrics[metricAt].MetricRow)
	case isNewName, isKnown && hasRow && change.alters(metric):
		pending.metricAt[id] = len(pending.metrics)
		pending.metrics = append(pending.metrics, change)
		if isNewName {
			pending.newNames++
		}
	}

	if isNewApp || host.UUID == (HostUUID{}) && !hostIsPending {
		if !hostIsPending {
			hostAt = len(pending.hosts)
			pending.hostAt[series.Host] = hostAt
			pending.hosts = append(pending.hosts, HostRow{Name: strings.Clone(series.Host), UUID: host.UUID})
		}
		pending.hosts[hostAt].Apps = withApps(host.Apps, series.App)
	}

	pair := InstanceHost{Instance: series.Instance, Host: series.Host}
	if pair.Instance != "" && series.App != "FLUME_HANDLER" && !c.instanceHosts[pair] {
		pending.instanceHosts[pair] = true
	}

	s.UUID = join(metric.uuid, host.UUID)
	if metric.uuid == (MetricUUID{}) && !s.Verdict.Transient || host.UUID == (HostUUID{}) {
		pending.waiting = append(pending.waiting, s)
	}
}

func overLimit(field, value, limit string) *timeline.Refusal {
	return &timeline.Refusal{
		Reason: timeline.TooManyNames,
		Detail: fmt.Sprintf("%s %s is new, and the limit of %s is reached", field, timeline.Excerpt(value), limit),
	}
}

// registerInstanceHosts writes rows whose columns are all in the key. Forgetting such a row costs only a repeated
// write, so the cache of them is emptied when it is full.
func (c *Catalog) registerInstanceHosts(ctx context.Context, pairs map[InstanceHost]bool) error {
	var rows []InstanceHost
	for pair := range pairs {
		rows = append(rows, InstanceHost{Instance: strings.Clone(pair.Instance), Host: strings.Clone(pair.Host)})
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
