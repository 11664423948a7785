package rollup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"ams-consumer/internal/catalog"
)

const liveHosts = "live_hosts"

// directory says where the cluster second tier puts the values of each UUID. It is the metadata without its names.
type directory struct {
	settings Settings
	metrics  map[catalog.MetricUUID]metricEntry
	// hosts lists, for each host, the indexes of those of Settings.hostApps that it runs.
	hosts map[catalog.HostUUID][]int
	// liveHosts is the UUID of that metric for each app.
	liveHosts map[appID]catalog.MetricUUID
	// targets is about how many cluster series there are.
	targets int
}

// appID stands for an app's name, which can be long.
type appID catalog.MetricUUID

type metricEntry struct {
	target target
	// hostTargets has a target for each of Settings.hostApps, if the metric's app is HOST.
	hostTargets []target
	app         appID
	isSkipped   bool
	fills       bool
}

// target is a cluster series.
type target struct {
	uuid catalog.MetricUUID
	// isGuess says that the metadata has no UUID for the series, so this is its hash.
	isGuess bool
}

func loadDirectory(ctx context.Context, tables Tables, settings Settings) (*directory, error) {
	d := &directory{
		settings:  settings,
		metrics:   map[catalog.MetricUUID]metricEntry{},
		hosts:     map[catalog.HostUUID][]int{},
		liveHosts: map[appID]catalog.MetricUUID{},
	}
	// A metric's values go only to series of the same name, so one name at a time is enough.
	var name string
	sameName := map[catalog.Metric]catalog.MetricRow{}
	err := tables.ScanMetrics(ctx, func(row catalog.MetricRow) {
		if row.Name != name {
			d.addName(sameName)
			name = row.Name
			sameName = map[catalog.Metric]catalog.MetricRow{}
		}
		sameName[row.Metric] = row
	})
	if err != nil {
		return nil, fmt.Errorf("loading metric names: %w", err)
	}
	d.addName(sameName)
	if err := tables.ScanHosts(ctx, d.addHost); err != nil {
		return nil, fmt.Errorf("loading hosts: %w", err)
	}
	return d, nil
}

func (d *directory) addName(rows map[catalog.Metric]catalog.MetricRow) {
	targetOf := func(metric catalog.Metric) target {
		stored := rows[metric].UUID
		return target{uuid: cmp.Or(stored, metric.CollectorUUID()), isGuess: stored == catalog.MetricUUID{}}
	}
	for metric, row := range rows {
		if row.UUID == (catalog.MetricUUID{}) {
			continue
		}
		app := appID(catalog.Metric{Name: liveHosts, App: metric.App}.CollectorUUID())
		if metric.Name == liveHosts && metric.Instance == "" {
			d.liveHosts[app] = row.UUID
		}
		if !d.settings.keepInstance {
			metric.Instance = ""
		}
		described, isDescribed := rows[metric]
		entry := metricEntry{
			target:    targetOf(metric),
			app:       app,
			isSkipped: isDescribed && !described.SupportsAggregation,
			fills:     d.settings.interpolates && !d.settings.isEvent(metric.Name),
		}
		if strings.EqualFold(metric.App, "HOST") {
			for _, hostApp := range d.settings.hostApps {
				metric.App = hostApp
				entry.hostTargets = append(entry.hostTargets, targetOf(metric))
			}
		}
		d.metrics[row.UUID] = entry
		d.targets += 1 + len(entry.hostTargets)
	}
}

func (d *directory) addHost(host catalog.HostRow) {
	if host.UUID == (catalog.HostUUID{}) {
		return
	}
	var apps []int
	for i, app := range d.settings.hostApps {
		if host.HasApp(app) && slices.Index(d.settings.hostApps, app) == i {
			apps = append(apps, i)
		}
	}
	d.hosts[host.UUID] = apps
}

// liveHostsOf returns the series that counts an app's hosts. An appID is that series' hash.
func (d *directory) liveHostsOf(app appID) target {
	stored, isStored := d.liveHosts[app]
	return target{uuid: cmp.Or(stored, catalog.MetricUUID(app)), isGuess: !isStored}
}

// isWritable is false for a series whose hash belongs to another name.
func (d *directory) isWritable(series target) bool {
	_, isTaken := d.metrics[series.uuid]
	return !series.isGuess || !isTaken
}
