package rollup

import (
	"errors"
	"fmt"
	"testing"

	"ams-consumer/internal/schema"
)

func TestWhichWindowsARowFeeds(t *testing.T) {
	settings := settingsWith(t)
	upgraded := Versions{{time: midnight, version: Version27}, {time: midnight + 5*oneMinute, version: Version3}}
	for i, test := range []struct {
		tier     string
		versions Versions
		// The times are in seconds from midnight.
		row, from, to int64
	}{
		{tier: "host_minute", versions: Always(Version3), row: 0, from: 0, to: 300},
		{tier: "host_minute", versions: Always(Version3), row: 299, from: 0, to: 300},
		{tier: "host_minute", versions: Always(Version27), row: 0, from: -300, to: 0},
		{tier: "host_minute", versions: Always(Version27), row: 1, from: 0, to: 300},
		{tier: "host_minute", versions: upgraded, row: 0, from: -300, to: 300},
		{tier: "cluster_second", versions: Always(Version27), row: 0, from: 0, to: 120},
		{tier: "cluster_second", versions: Always(Version3), row: 29, from: 0, to: 120},
		{tier: "cluster_second", versions: Always(Version3), row: 30, from: 0, to: 240},
		{tier: "cluster_daily", versions: Always(Version27), row: 0, from: -86400, to: 0},
	} {
		at := midnight + test.row*oneSecond
		got := tierNamed(settings, test.tier).fedBy(Span{Start: at, End: at + 1}, test.versions)
		want := Span{Start: midnight + test.from*oneSecond, End: midnight + test.to*oneSecond}
		wantEqual(t, fmt.Sprint("case ", i, ", ", test.tier), got.Span, want)
	}
}

func TestAWindowsStampsCanLieInTheWindowBefore(t *testing.T) {
	settings := settingsWith(t)
	got := map[string]Span{}
	for _, run := range settings.above(tierNamed(settings, "cluster_second").window(midnight), Always(Version3)) {
		got[run.Tier.Name] = run.Span
	}
	wantEqual(t, "windows above", got, map[string]Span{
		"cluster_minute": {Start: midnight - 5*oneMinute, End: midnight + 5*oneMinute},
		"cluster_hourly": {Start: midnight - oneHour, End: midnight + oneHour},
	})
}

func TestTheVersionIsReadFromTheNearestStamp(t *testing.T) {
	settings := settingsWith(t)
	tables := &memoryTables{}
	around := Span{Start: midnight, End: midnight + oneHour}
	_, err := VersionsAround(t.Context(), tables, settings, "", around)
	wantEqual(t, "empty tables give ErrNoVersion", errors.Is(err, ErrNoVersion), true)

	stamps := []Row{{Time: midnight}, {Time: midnight + oneHour - oneSecond}}
	must(t, tables.WriteRollups(t.Context(), schema.HostMinuteTable, stamps))
	versions, err := VersionsAround(t.Context(), tables, settings, "", around)
	must(t, err)
	wantEqual(t, "before the upgrade", versions.at(midnight+10*oneMinute), Version27)
	wantEqual(t, "after the upgrade", versions.at(midnight+50*oneMinute), Version3)
}
