package pipeline

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/timeline"
)

// slowTables take an hour to record a host that is named slow.
type slowTables struct{ *catalog.MemoryTables }

func (s slowTables) InsertHosts(ctx context.Context, rows []catalog.HostRow) error {
	if len(rows) > 0 && rows[0].Name == "slow" {
		time.Sleep(time.Hour)
	}
	return s.MemoryTables.InsertHosts(ctx, rows)
}

func TestAPartitionThatWaitsForTheCatalogFallsBehindAloneAndKeepsItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const waiting = 6
		chunks := []kafkamsg.Chunk{chunkOf(0, 0, timeline.Wrap(seriesText("m", "slow", 0)))}
		for id := 1; id < waiting; id++ {
			chunks = append(chunks, chunkOf(0, int64(id), timeline.Wrap(seriesText("m", "h", id))))
			chunks[id].Bytes = 1 << 20
		}
		chunks = append(chunks, chunkOf(1, 0, timeline.Wrap(seriesText("other", "h", waiting))))
		w := newWorld(chunks...)
		config := w.config(t)
		config.Catalog = catalogOn(slowTables{MemoryTables: catalog.NewMemoryTables()})
		learn(t, config.Catalog, seriesText("other", "h", 0))
		done := make(chan error)
		go func() { done <- New(config).Run(t.Context(), w) }()

		time.Sleep(time.Second)
		synctest.Wait()
		w.mu.Lock()
		wantValue(t, "offset of the other partition", w.committed[1], 1)
		wantValue(t, "rows written meanwhile", len(w.written), 1)
		wantValue(t, "the waiting partition is paused", w.paused[0], true)
		w.mu.Unlock()
		wantValue(t, "error", <-done, nil)
		wantValue(t, "offset of the partition that waited", w.committed[0], waiting)
		wantValue(t, "its last row", w.latest[[2]string{"m", "h"}], waiting-1)
		wantValue(t, "it is still paused", w.paused[0], false)
	})
}

func TestAMessageOfManyPiecesIsCommittedOnlyWhenAllAreWritten(t *testing.T) {
	const count = 2*pieceSeries + 10
	all := make([]string, count)
	for id := range all {
		all[id] = seriesText("m", "h", id)
	}
	all[pieceSeries+1] = `{"metricname":""}`
	w := newWorld(chunkOf(0, 0, timeline.Wrap(strings.Join(all, ","))))
	w.onCommit = func(next map[int]int64) error {
		if next[0] == 1 {
			wantValue(t, "rows written before the commit", len(w.written), count-1)
		}
		return nil
	}
	wantValue(t, "error", New(w.config(t)).Run(t.Context(), w), nil)
	wantValue(t, "committed offset", w.committed[0], 1)
	wantValue(t, "dead letters", len(w.letters), 1)
}

func TestALargeMessageThatIsCutShortIsRefusedWhole(t *testing.T) {
	series := seriesText("m", "h", 1) + ","
	w := newWorld(chunkOf(0, 0, `{"metrics":[`+strings.Repeat(series, 2*pieceSeries)))
	wantValue(t, "error", New(w.config(t)).Run(t.Context(), w), nil)
	wantValue(t, "rows written", len(w.written), 0)
	wantValue(t, "dead letters", len(w.letters), 1)
}
