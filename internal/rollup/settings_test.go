package rollup

import (
	"strings"
	"testing"
)

func TestATierTakesItsOwnIntervalAndItsSourcesTTL(t *testing.T) {
	settings := settingsWith(t,
		"host.aggregator.ttl=7200", "cluster.aggregator.second.ttl=9000", "cluster.aggregator.hourly.interval=1800",
		"cluster.aggregator.hourly.checkpointCutOffMultiplier=4")
	hourly := tierNamed(settings, "cluster_hourly")
	wantEqual(t, "raw TTL", tierNamed(settings, "host_minute").SourceTTL, 2*oneHour)
	wantEqual(t, "interval", hourly.Interval, 30*oneMinute)
	wantEqual(t, "source TTL", hourly.SourceTTL, 9000*oneSecond)
	wantEqual(t, "time of the final repair", hourly.finalAfter(0), 2*oneHour+5*oneMinute)
}

func TestSettingsThatSkipTiers(t *testing.T) {
	for property, want := range map[string]string{
		"host.aggregator.daily.disabled=true":     "",
		"host.aggregator.hourly.disabled=true":    "host_hourly host_daily",
		"cluster.aggregator.minute.disabled=true": "cluster_minute",
		"cluster.aggregator.second.disabled=true": "cluster_second cluster_minute cluster_hourly cluster_daily",
		"host.inmemory.aggregation=true":          "host_minute host_hourly host_daily",
		"service.use.groupBy.aggregators=false": "host_minute host_hourly cluster_minute cluster_hourly " +
			"host_daily cluster_daily",
	} {
		settings, err := Survey(t.Context(), &memoryTables{}, settingsWith(t, property))
		must(t, err)
		var skipped []string
		for _, tier := range settings.Tiers {
			if tier.Skipped != "" {
				skipped = append(skipped, tier.Name)
			}
		}
		wantEqual(t, "tiers skipped with "+property, strings.Join(skipped, " "), want)
	}
}

func TestABadValueNamesItsKey(t *testing.T) {
	for key, value := range map[string]string{
		"cluster.aggregator.second.timeslice.interval": "0",
		"host.aggregator.minute.interval":              "5m",
		"cluster.aggregator.interpolation.enabled":     "yes",
		"downsampler.event.metric.patterns":            "(",
	} {
		_, err := LoadSettings(siteWith(t, key+"="+value))
		if err == nil {
			t.Fatalf("%s=%s was accepted", key, value)
		}
		if !strings.Contains(err.Error(), key) {
			t.Errorf("%q does not name %s", err, key)
		}
	}
}
