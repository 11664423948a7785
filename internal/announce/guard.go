package announce

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"ams-consumer/internal/retry"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// A collector answers a post at once, and by default commits its rows within 3 seconds.
const (
	guardChecks   = 4
	guardInterval = 2 * time.Second
)

// guard undoes what a collector does to the rows that it is posted. Phoenix has no conditional write for these tables,
// so the guard looks at each row for a while, and writes it back whenever it holds the collector's version.
type guard struct {
	tables Tables

	mu   sync.Mutex
	rows map[RowKey]*guardedRow
}

type guardedRow struct {
	// wanted is the latest version that is known not to come from the post.
	wanted Row
	// posted is what the collector makes of the post.
	posted timeline.Summary
}

// add starts to guard a row that is about to be posted, and returns the series to post.
func (g *guard) add(row Row) (plain string, err error) {
	plain, err = row.Plain()
	if err != nil {
		return "", err
	}
	posted, err := decode(plain, timeline.Collector)
	if err != nil {
		return "", err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.rows == nil {
		g.rows = map[RowKey]*guardedRow{}
	}
	key := keyOf(&row.Series)
	if g.rows[key] == nil {
		g.rows[key] = &guardedRow{wanted: row}
	}
	g.rows[key].posted = posted.Summary
	return plain, nil
}

// notice takes note of guarded rows that this replica has replaced, which the collector may overwrite unseen.
func (g *guard) notice(offered offer) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.rows) == 0 {
		return
	}
	for _, row := range offered.rows {
		if guarded := g.rows[keyOf(row.Series)]; guarded != nil {
			guarded.wanted.Summary = row.Series.Summary
			guarded.wanted.Points = strings.Clone(row.Series.Points)
			guarded.wanted.Units = strings.Clone(row.Series.Units)
		}
	}
}

// settle checks the rows until the collector has had time to write them, and then lets them go. After an error they
// stay guarded for the next call.
func (g *guard) settle(ctx context.Context) error {
	g.mu.Lock()
	keys := slices.Collect(maps.Keys(g.rows))
	g.mu.Unlock()
	if len(keys) == 0 {
		return nil
	}
	for check := range guardChecks {
		if check > 0 && !retry.Sleep(ctx, guardInterval) {
			return ctx.Err()
		}
		if err := g.restore(ctx, keys); err != nil {
			return err
		}
	}
	g.drop()
	return nil
}

func (g *guard) drop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rows = nil
}

func (g *guard) restore(ctx context.Context, keys []RowKey) error {
	stored, err := g.tables.ReadRows(ctx, keys)
	if err != nil {
		return err
	}
	records, transient := g.overwritten(stored)
	if len(records) > 0 {
		if err := g.tables.WriteRecords(ctx, records); err != nil {
			return err
		}
	}
	if len(transient) > 0 {
		return g.tables.WriteTransient(ctx, transient)
	}
	return nil
}

// overwritten returns the wanted version of each row that holds the collector's instead. Any third version is a newer
// one, and becomes the wanted one.
func (g *guard) overwritten(stored map[RowKey]Row) (records, transient []schema.Row) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, row := range stored {
		guarded := g.rows[key]
		wanted := guarded.wanted
		switch {
		case row.Summary == wanted.Summary:
		case row.Summary != guarded.posted:
			guarded.wanted.Summary = row.Summary
		case wanted.IsTransient:
			transient = append(transient, schema.Row{Series: &wanted.Series})
		default:
			records = append(records, schema.Row{UUID: key.UUID(), Series: &wanted.Series})
		}
	}
	return records, transient
}
