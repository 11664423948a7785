package catalog

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"ams-consumer/internal/rules"
	"ams-consumer/internal/timeline"
)

// These two hosts have the same hash, as do the metrics (ab, c) and (a, bc).
const hostA, hostB = "node56660.example.test", "node107657.example.test"

func seen(name, app, host string) Sighting {
	return Sighting{
		Series:  &timeline.Series{Name: name, App: app, Host: host, Start: 1},
		Verdict: rules.Verdict{Accepted: true},
	}
}

func loaded(t testing.TB, tables Tables, maxNames int) *Catalog {
	t.Helper()
	c := New(tables, maxNames)
	if err := c.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	return c
}

func resolve(t testing.TB, c *Catalog, sightings ...Sighting) (uuids []UUID) {
	t.Helper()
	if err := c.Resolve(t.Context(), sightings); err != nil {
		t.Fatal(err)
	}
	for _, s := range sightings {
		uuids = append(uuids, s.UUID)
	}
	return uuids
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func expectUUIDs(t *testing.T, what string, got, want []UUID) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got UUIDs %x, want %x", what, got, want)
	}
}

func TestUUIDsAreTheCollectors(t *testing.T) {
	for want, s := range map[string]Sighting{
		"df5423a8863f0d90a073f84e44a4b9e16ed2f093": seen("ttbigdata.test", "amssmoketestfake", "dev1"),
		"d1bb0ec1046364decd43cf7e4e1270bd98971057": seen("good.first", "shop", "web1.example.test"),
	} {
		got := resolve(t, loaded(t, NewMemoryTables(), 10), s)[0]
		expect(t, "resolved UUID", hex.EncodeToString(got[:]), want)
		expect(t, "CollectorUUID", CollectorUUID(MetricOf(s.Series), s.Series.Host), got)
	}
}

func TestTheLaterOfTwoCollidingNamesTakesTheNextSeed(t *testing.T) {
	first, second := seen("ab", "c", hostA), seen("a", "bc", hostB)
	metric := Metric{Name: "a", App: "bc"}
	want := []UUID{CollectorUUID(metric, hostB), join(hashMetric(metric, 1), hashHost(Metric{Name: hostB}, 1))}
	for name, run := range map[string]func(tables *MemoryTables, one, other *Catalog) []UUID{
		"one batch": func(_ *MemoryTables, one, _ *Catalog) []UUID { return resolve(t, one, first, second) },
		"two batches": func(_ *MemoryTables, one, _ *Catalog) []UUID {
			return append(resolve(t, one, first), resolve(t, one, second)...)
		},
		"two replicas": func(_ *MemoryTables, one, other *Catalog) []UUID {
			return append(resolve(t, one, first), resolve(t, other, second)...)
		},
		"a collector, which makes no claims": func(tables *MemoryTables, one, _ *Catalog) []UUID {
			uuids := resolve(t, one, first)
			clear(tables.owners)
			return append(uuids, resolve(t, loaded(t, tables, 10), second)...)
		},
	} {
		tables := NewMemoryTables()
		unaware := loaded(t, tables, 10)
		expectUUIDs(t, name, run(tables, loaded(t, tables, 10), loaded(t, tables, 10)), want)
		got := resolve(t, unaware, second, first)
		expectUUIDs(t, name+", then a replica that meets them in the other order", got, []UUID{want[1], want[0]})
	}
}

func TestStoredUUIDsWin(t *testing.T) {
	tables := NewMemoryTables()
	metric := Metric{Name: "m", App: "a"}
	before := loaded(t, tables, 10)
	tables.Metrics[metric] = MetricRow{Metric: metric, UUID: MetricUUID{1}}
	tables.Hosts["h"] = HostRow{Name: "h", UUID: HostUUID{2}, Apps: "other"}
	for _, c := range []*Catalog{loaded(t, tables, 10), before} {
		if got := resolve(t, c, seen("m", "a", "h"))[0]; got != join(MetricUUID{1}, HostUUID{2}) {
			t.Errorf("got %x", got)
		}
	}
	if got := tables.Hosts["h"]; got != (HostRow{Name: "h", UUID: HostUUID{2}, Apps: "other,a"}) {
		t.Errorf("got %+v", got)
	}
}

// variedBatch has a series for each way in which the metadata is written.
func variedBatch() []Sighting {
	batch := []Sighting{
		seen("ab", "c", hostA), seen("a", "bc", hostB), seen("no-uuid", "c", hostA),
		seen("transient", "c", hostA), seen("stub", "x,y", hostA), seen("both", "c", hostA),
	}
	batch[0].Series.Units = "ms"
	batch[2].Series.Units = "MB"
	batch[3].Series.Instance = "east"
	batch[3].Verdict.Transient = true
	batch[4].Verdict.Stub = true
	batch[5].Verdict = rules.Verdict{Stub: true, Transient: true}
	return batch
}

func tablesWithAGap() *watchedTables {
	tables := &watchedTables{MemoryTables: NewMemoryTables()}
	metric := Metric{Name: "no-uuid", App: "c"}
	tables.Metrics[metric] = MetricRow{Metric: metric}
	return tables
}

func TestKnownNamesCostNoQuery(t *testing.T) {
	tables := tablesWithAGap()
	c := loaded(t, tables, 10)
	want := resolve(t, c, variedBatch()...)
	tables.calls = 0
	expectUUIDs(t, "known names", resolve(t, c, variedBatch()...), want)
	expect(t, "calls for known names", tables.calls, 0)
	expectUUIDs(t, "after a restart", resolve(t, loaded(t, tables, 10), variedBatch()[:3]...), want[:3])
	expect(t, "calls after a restart", tables.calls, 0)
}

func TestAFailureAtAnyCallIsMadeGoodByTheRetry(t *testing.T) {
	clean := tablesWithAGap()
	want := resolve(t, loaded(t, clean, 10), variedBatch()...)
	for i := range 2 * clean.calls {
		tables := tablesWithAGap()
		tables.failAt = i/2 + 1
		tables.failsLate = i%2 == 1
		c := loaded(t, tables, 10)
		batch := variedBatch()
		if err := c.Resolve(t.Context(), batch); err == nil {
			t.Fatalf("call %d failed unnoticed", tables.failAt)
		}
		failure := fmt.Sprintf("call %d, late %t", tables.failAt, tables.failsLate)
		expectUUIDs(t, failure, resolve(t, c, batch...), want)
		if diff := cmp.Diff(clean.MemoryTables, tables.MemoryTables, cmp.AllowUnexported(MemoryTables{})); diff != "" {
			t.Errorf("%s: tables (-want +got):\n%s", failure, diff)
		}
	}
}

func TestALaterSeriesUpdatesFlagsAndLabelsButNotTheStart(t *testing.T) {
	first := seen("m", "a", "h")
	first.Series.Units = "ms"
	first.Series.Type = "GAUGE"
	later := seen("m", "a", "h")
	later.Series.Type = "COUNTER"
	later.Series.Start = 2
	later.Series.SkipAggregation = true
	later.Verdict.Accepted = false
	metric := Metric{Name: "m", App: "a"}
	want := MetricRow{Metric: metric, UUID: hashMetric(metric, 0), Units: "ms", Type: "COUNTER", Start: 1}
	for _, batches := range [][][]Sighting{{{first, later}}, {{first}, {later}}, {{first}, {later, first, later}}} {
		tables := NewMemoryTables()
		c := loaded(t, tables, 10)
		for _, batch := range batches {
			resolve(t, c, batch...)
		}
		expect(t, "metric row", tables.Metrics[metric], want)
	}
}

func TestLimitsRefuseOnlyWhatIsNew(t *testing.T) {
	tables := NewMemoryTables()
	tables.Hosts["full"] = HostRow{Name: "full", UUID: HostUUID{1}, Apps: "a," + strings.Repeat("x", MaxAppListBytes)}
	c := loaded(t, tables, 2)
	batch := []Sighting{
		seen("one", "a", "full"), seen("two", "b", "h"), seen("two", "b", "full"),
		seen("three", "a", "new"), seen("two", "b", "h"),
	}
	for range 2 {
		resolve(t, c, batch...)
		for i, names := range []string{"", "", "app names", "--max-names", ""} {
			refusal := batch[i].Refusal
			switch {
			case names == "":
				expect(t, fmt.Sprint("refusal of series ", i), refusal, nil)
			case refusal == nil:
				t.Errorf("series %d: got no refusal, want one that names %q", i, names)
			case refusal.Reason != timeline.TooManyNames:
				t.Errorf("series %d: got reason %v, want %v", i, refusal.Reason, timeline.TooManyNames)
			case !strings.Contains(refusal.Detail, names):
				t.Errorf("series %d: detail %q does not name %q", i, refusal.Detail, names)
			}
		}
	}
	expect(t, "known names", c.Names(), 2)
	expect(t, "metric rows", len(tables.Metrics), 2)
	expect(t, "host rows", len(tables.Hosts), 2)
}

func TestAppsThatAnotherWriterAddsAreKept(t *testing.T) {
	tables := &watchedTables{MemoryTables: NewMemoryTables()}
	tables.beforeHostChange = func() {
		tables.Hosts["h"] = HostRow{Name: "h", Apps: "ams-hbase"}
		tables.beforeHostChange = nil
	}
	resolve(t, loaded(t, tables, 10), seen("m", "hbase", "h"))
	want := HostRow{Name: "h", UUID: hashHost(Metric{Name: "h"}, 0), Apps: "ams-hbase,hbase"}
	expect(t, "host row", tables.Hosts["h"], want)
}

func TestRepair(t *testing.T) {
	tables := NewMemoryTables()
	c := loaded(t, tables, 10)
	batch := []Sighting{seen("m", "a", hostA), seen("m", "a", hostB), seen("m", "b", hostB), seen("m", "a", "deleted")}
	uuids := resolve(t, c, batch...)
	tables.Hosts[hostB] = HostRow{Name: hostB, Apps: "b,theirs"}
	delete(tables.Hosts, "deleted")
	delete(tables.Metrics, Metric{Name: "m", App: "b"})
	for _, want := range []int{1, 0} {
		mended, err := c.Repair(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "mended rows", mended, want)
	}
	expect(t, "mended host row", tables.Hosts[hostB], HostRow{Name: hostB, UUID: uuids[1].Host(), Apps: "b,theirs,a"})
	expect(t, "host rows after the repair", len(tables.Hosts), 2)
	expectUUIDs(t, "after rows were deleted", resolve(t, c, batch...), uuids)
	expect(t, "host rows after the next series", len(tables.Hosts), 3)
	expect(t, "metric rows after the next series", len(tables.Metrics), 2)
}

func BenchmarkResolve(b *testing.B) {
	batch := make([]Sighting, 10_000)
	for i := range batch {
		batch[i] = seen(fmt.Sprint("regionserver.Server.metric", i), "hbase", fmt.Sprintf("node%d.example.test", i/100))
	}
	known := loaded(b, NewMemoryTables(), len(batch))
	resolve(b, known, batch...)
	for name, catalog := range map[string]func() *Catalog{
		"known": func() *Catalog { return known },
		"new":   func() *Catalog { return New(NewMemoryTables(), len(batch)) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := catalog().Resolve(b.Context(), batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N*len(batch))/b.Elapsed().Seconds(), "series/s")
		})
	}
}
