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
	return Sighting{Series: &timeline.Series{Name: name, App: app, Host: host, Start: 1}, Verdict: rules.Verdict{Accepted: true}}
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

func TestUUIDsAreTheCollectors(t *testing.T) {
	for want, s := range map[string]Sighting{
		"df5423a8863f0d90a073f84e44a4b9e16ed2f093": seen("ttbigdata.test", "amssmoketestfake", "dev1"),
		"d1bb0ec1046364decd43cf7e4e1270bd98971057": seen("good.first", "shop", "web1.example.test"),
	} {
		got := resolve(t, loaded(t, NewMemoryTables(), 10), s)[0]
		if hex.EncodeToString(got[:]) != want || got != CollectorUUID(MetricOf(s.Series), s.Series.Host) {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func TestTheLaterOfTwoCollidingNamesTakesTheNextSeed(t *testing.T) {
	first, second := seen("ab", "c", hostA), seen("a", "bc", hostB)
	want := []UUID{CollectorUUID(Metric{"a", "bc", ""}, hostB), join(hashMetric(Metric{"a", "bc", ""}, 1), hashHost(Metric{Name: hostB}, 1))}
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
		if got := run(tables, loaded(t, tables, 10), loaded(t, tables, 10)); !slices.Equal(got, want) {
			t.Errorf("%s: got %x, want %x", name, got, want)
		}
		if got := resolve(t, unaware, second, first); got[0] != want[1] || got[1] != want[0] {
			t.Errorf("%s: a replica that meets them in the other order got %x", name, got)
		}
	}
}

func TestStoredUUIDsWin(t *testing.T) {
	tables, metric := NewMemoryTables(), Metric{"m", "a", ""}
	before := loaded(t, tables, 10)
	tables.Metrics[metric] = MetricRow{Metric: metric, UUID: MetricUUID{1}}
	tables.Hosts["h"] = HostRow{"h", HostUUID{2}, "other"}
	for _, c := range []*Catalog{loaded(t, tables, 10), before} {
		if got := resolve(t, c, seen("m", "a", "h"))[0]; got != join(MetricUUID{1}, HostUUID{2}) {
			t.Errorf("got %x", got)
		}
	}
	if got := tables.Hosts["h"]; got != (HostRow{"h", HostUUID{2}, "other,a"}) {
		t.Errorf("got %+v", got)
	}
}

// variedBatch has a series for each way in which the metadata is written.
func variedBatch() []Sighting {
	batch := []Sighting{
		seen("ab", "c", hostA), seen("a", "bc", hostB), seen("no-uuid", "c", hostA),
		seen("transient", "c", hostA), seen("stub", "x,y", hostA), seen("both", "c", hostA),
	}
	batch[0].Series.Units, batch[2].Series.Units, batch[3].Series.Instance = "ms", "MB", "east"
	batch[3].Verdict.Transient, batch[4].Verdict.Stub, batch[5].Verdict = true, true, rules.Verdict{Stub: true, Transient: true}
	return batch
}

func tablesWithAGap() *watchedTables {
	tables, metric := &watchedTables{MemoryTables: NewMemoryTables()}, Metric{"no-uuid", "c", ""}
	tables.Metrics[metric] = MetricRow{Metric: metric}
	return tables
}

func TestKnownNamesCostNoQuery(t *testing.T) {
	tables := tablesWithAGap()
	c := loaded(t, tables, 10)
	want := resolve(t, c, variedBatch()...)
	tables.calls = 0
	if got := resolve(t, c, variedBatch()...); tables.calls != 0 || !slices.Equal(got, want) {
		t.Errorf("%d calls, UUIDs %x, want %x", tables.calls, got, want)
	}
	if got := resolve(t, loaded(t, tables, 10), variedBatch()[:3]...); tables.calls != 0 || !slices.Equal(got, want[:3]) {
		t.Errorf("after a restart: %d calls, UUIDs %x", tables.calls, got)
	}
}

func TestAFailureAtAnyCallIsMadeGoodByTheRetry(t *testing.T) {
	clean := tablesWithAGap()
	want := resolve(t, loaded(t, clean, 10), variedBatch()...)
	for i := range 2 * clean.calls {
		tables := tablesWithAGap()
		tables.failAt, tables.failsLate = i/2+1, i%2 == 1
		c, batch := loaded(t, tables, 10), variedBatch()
		if err := c.Resolve(t.Context(), batch); err == nil {
			t.Fatalf("call %d failed unnoticed", tables.failAt)
		}
		got := resolve(t, c, batch...)
		if diff := cmp.Diff(clean.MemoryTables, tables.MemoryTables, cmp.AllowUnexported(MemoryTables{})); diff != "" || !slices.Equal(got, want) {
			t.Errorf("call %d, late %t: UUIDs %x, want %x\n%s", tables.failAt, tables.failsLate, got, want, diff)
		}
	}
}

func TestALaterSeriesUpdatesFlagsAndLabelsButNotTheStart(t *testing.T) {
	first, later, metric := seen("m", "a", "h"), seen("m", "a", "h"), Metric{"m", "a", ""}
	first.Series.Units, first.Series.Type = "ms", "GAUGE"
	later.Series.Type, later.Series.Start, later.Series.SkipAggregation, later.Verdict.Accepted = "COUNTER", 2, true, false
	for _, batches := range [][][]Sighting{{{first, later}}, {{first}, {later}}, {{first}, {later, first, later}}} {
		tables := NewMemoryTables()
		c := loaded(t, tables, 10)
		for _, batch := range batches {
			resolve(t, c, batch...)
		}
		if got := tables.Metrics[metric]; got != (MetricRow{metric, hashMetric(metric, 0), "ms", "COUNTER", 1, false, false}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestLimitsRefuseOnlyWhatIsNew(t *testing.T) {
	tables := NewMemoryTables()
	tables.Hosts["full"] = HostRow{"full", HostUUID{1}, "a," + strings.Repeat("x", MaxAppListBytes)}
	c := loaded(t, tables, 2)
	batch := []Sighting{seen("one", "a", "full"), seen("two", "b", "h"), seen("two", "b", "full"), seen("three", "a", "new"), seen("two", "b", "h")}
	for range 2 {
		resolve(t, c, batch...)
		for i, names := range []string{"", "", "app names", "--max-names", ""} {
			if r := batch[i].Refusal; (r == nil) != (names == "") || r != nil && (r.Reason != timeline.TooManyNames || !strings.Contains(r.Detail, names)) {
				t.Errorf("series %d: refusal %v, want %q", i, r, names)
			}
		}
	}
	if c.Names() != 2 || len(tables.Metrics) != 2 || len(tables.Hosts) != 2 {
		t.Errorf("a refused series left a trace: %d names, %d hosts", len(tables.Metrics), len(tables.Hosts))
	}
}

func TestAppsThatAnotherWriterAddsAreKept(t *testing.T) {
	tables := &watchedTables{MemoryTables: NewMemoryTables()}
	tables.beforeHostChange = func() { tables.Hosts["h"], tables.beforeHostChange = HostRow{Name: "h", Apps: "ams-hbase"}, nil }
	resolve(t, loaded(t, tables, 10), seen("m", "hbase", "h"))
	if got := tables.Hosts["h"]; got != (HostRow{"h", hashHost(Metric{Name: "h"}, 0), "ams-hbase,hbase"}) {
		t.Errorf("got %+v", got)
	}
}

func TestRepair(t *testing.T) {
	tables := NewMemoryTables()
	c := loaded(t, tables, 10)
	batch := []Sighting{seen("m", "a", hostA), seen("m", "a", hostB), seen("m", "b", hostB), seen("m", "a", "deleted")}
	uuids := resolve(t, c, batch...)
	tables.Hosts[hostB] = HostRow{Name: hostB, Apps: "b,theirs"}
	delete(tables.Hosts, "deleted")
	delete(tables.Metrics, Metric{"m", "b", ""})
	for _, want := range []int{1, 0} {
		if mended, err := c.Repair(t.Context()); mended != want || err != nil {
			t.Errorf("mended %d, want %d: %v", mended, want, err)
		}
	}
	if got := tables.Hosts[hostB]; got != (HostRow{hostB, uuids[1].Host(), "b,theirs,a"}) || len(tables.Hosts) != 2 {
		t.Errorf("got %+v", tables.Hosts)
	}
	if got := resolve(t, c, batch...); !slices.Equal(got, uuids) || len(tables.Hosts) != 3 || len(tables.Metrics) != 2 {
		t.Errorf("deleted rows did not come back as they were: %+v", tables)
	}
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
