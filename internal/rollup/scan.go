package rollup

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// pageRows is how many rows one query reads. No cursor stays open between pages, so a scan can pause for any time.
const pageRows = 20_000

// scan gives use all the rows of one UUID at a time, in key order. It reads the next page meanwhile.
func (r *Recomputer) scan(ctx context.Context, table string, span Span, use func(rows []Row) error) error {
	stages, ctx := errgroup.WithContext(ctx)
	pages := make(chan []Row)
	stages.Go(func() error {
		defer close(pages)
		return r.readPages(ctx, Page{Table: table, Span: span, Limit: pageRows}, pages)
	})
	stages.Go(func() error {
		for rows := range pages {
			for len(rows) > 0 {
				count := sameUUID(rows)
				if err := use(rows[:count]); err != nil {
					return err
				}
				rows = rows[count:]
			}
		}
		return nil
	})
	return stages.Wait()
}

// readPages sends pages that each end with the last row of a UUID.
func (r *Recomputer) readPages(ctx context.Context, page Page, pages chan<- []Row) error {
	isLast := false
	for !isLast {
		var rows []Row
		err := r.Step(ctx, func() (err error) {
			rows, err = r.Tables.ReadRollupSource(ctx, page)
			return err
		})
		if err != nil {
			return fmt.Errorf("reading %s: %w", page.Table, err)
		}
		isLast = len(rows) < page.Limit
		if !isLast {
			rows, page = cutLastUUID(rows, page)
		}
		select {
		case pages <- rows:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// cutLastUUID leaves the last UUID of a full page to the next, because it may have more rows.
func cutLastUUID(rows []Row, page Page) (whole []Row, next Page) {
	page.FromUUID = rows[len(rows)-1].UUID
	end := len(rows)
	for end > 0 && rows[end-1].UUID == page.FromUUID {
		end--
	}
	if end == 0 {
		page.Limit *= 2
	} else {
		page.Limit = pageRows
	}
	return rows[:end], page
}

// sameUUID returns how many of the first rows share a UUID.
func sameUUID(rows []Row) int {
	count := 1
	for count < len(rows) && rows[count].UUID == rows[0].UUID {
		count++
	}
	return count
}
