package rollup

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"time"

	"ams-consumer/internal/schema"
)

// RecordLate puts on record the windows that committed rows have come too late for. It fails only in an outage, and
// must then be called again before the rows' offsets are committed.
//
// If the ledger is missing or forbidden, the windows are kept in memory until it is mended, and consuming goes on.
func (r *Repair) RecordLate(ctx context.Context, rows []schema.Row) error {
	view := r.view.Load()
	windows := view.spoiledBy(rows, time.Now().UnixMilli())
	if len(windows) == 0 {
		return nil
	}
	if view.hasLedger {
		err := r.mark(ctx, windows)
		if !errors.Is(err, schema.ErrTableUnusable) {
			return err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.Copy(r.unrecorded, windows)
	return nil
}

// spoiledBy returns the windows that read any of the rows. The tiers above are marked as these are repaired. It leaves
// out rows that have expired or lie ahead, so that no clock can mark more than a TTL's worth of windows.
func (v *view) spoiledBy(rows []schema.Row, now int64) map[Window]bool {
	visible := Span{Start: now - v.settings.rawTTL, End: now + time.Minute.Milliseconds()}
	tiers := v.settings.tiersFrom(schema.RecordTable)
	windows := map[Window]bool{}
	var last int64
	for _, row := range rows {
		t := row.Series.Start
		if t == last || !visible.has(t) {
			continue
		}
		last = t
		for _, tier := range tiers {
			// The version matters only for a row on a boundary, and marking a window too many is harmless.
			for _, versions := range v.possibleVersions {
				addWindows(windows, tier.fedBy(Span{Start: t, End: t + 1}, versions))
			}
		}
	}
	return windows
}

func addWindows(windows map[Window]bool, run Run) {
	for start := run.Start; start < run.End; start += run.Tier.Interval {
		windows[Window{Tier: run.Tier.Name, Start: start}] = true
	}
}

func (r *Repair) mark(ctx context.Context, windows map[Window]bool) error {
	token := 1 + rand.Int64N(1<<62) // An entry that was never repaired reads as 0.
	now := time.Now().UnixMilli()
	var entries []Entry
	for window := range windows {
		entries = append(entries, Entry{Window: window, Token: token, MarkedAt: now})
	}
	return r.Store.MarkWindows(ctx, entries)
}

// recordKept writes the windows that were kept in memory.
func (r *Repair) recordKept(ctx context.Context) error {
	r.mu.Lock()
	kept := r.unrecorded
	r.unrecorded = map[Window]bool{}
	r.mu.Unlock()
	err := r.mark(ctx, kept)
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.Copy(r.unrecorded, kept)
	}
	return err
}
