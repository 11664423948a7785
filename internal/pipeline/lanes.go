package pipeline

import (
	"context"
	"encoding/binary"

	"golang.org/x/sync/errgroup"

	"ams-consumer/internal/health"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/store"
	"ams-consumer/internal/timeline"
)

// lanes write rows in parallel, each over one connection. A key always takes the same lane, and a lane works in
// order, so the last row for a key stands, however many batches are under way.
type lanes struct {
	pipeline *Pipeline
	queues   []chan piece
}

// piece is one lane's share of one table's rows in a batch.
type piece struct {
	rows   []schema.Row
	commit commitFunc
	done   func()
}

type commitFunc func(ctx context.Context, rows []schema.Row) error

func (p *Pipeline) startLanes(ctx context.Context, stages *errgroup.Group) lanes {
	l := lanes{pipeline: p}
	for range p.Connections {
		queue := make(chan piece, 4)
		l.queues = append(l.queues, queue)
		stages.Go(func() error {
			for piece := range queue {
				for rows := piece.rows; len(rows) > 0; {
					count := commitSize(rows, p.CommitRows)
					p.store(ctx, piece.commit, rows[:count])
					rows = rows[count:]
				}
				piece.done()
			}
			return nil
		})
	}
	return l
}

func (l lanes) close() {
	for _, queue := range l.queues {
		close(queue)
	}
}

func (l lanes) write(b *batch) {
	l.spread(b, b.records, l.pipeline.Store.WriteRecords)
	l.spread(b, l.pipeline.storedTransient(b), l.pipeline.Store.WriteTransient)
}

func (l lanes) spread(b *batch, rows []schema.Row, commit commitFunc) {
	shares := make([][]schema.Row, len(l.queues))
	for _, row := range rows {
		// Both parts of the UUID are hashes. A transient row has only the host's.
		hash := binary.LittleEndian.Uint32(row.UUID[:]) ^ binary.LittleEndian.Uint32(row.UUID[16:])
		lane := hash % uint32(len(shares))
		if shares[lane] == nil {
			shares[lane] = make([]schema.Row, 0, len(rows)/len(shares)*9/8+1)
		}
		shares[lane] = append(shares[lane], row)
	}
	for lane, share := range shares {
		if len(share) > 0 {
			b.writes.Add(1)
			l.queues[lane] <- piece{share, commit, b.writes.Done}
		}
	}
}

// commitSize returns how many of the rows go in the next commit. It leaves no small remainder for one of its own.
func commitSize(rows []schema.Row, target int) int {
	count := len(rows)
	if count > min(target*3/2, schema.MaxCommitRows) {
		count = target
	}
	size := 0
	for i, row := range rows[:count] {
		if size += row.Size(); size > schema.MaxCommitBytes && i > 0 {
			return i
		}
	}
	return count
}

// store commits rows, and gives up only when ctx ends. If Phoenix refuses them it halves them, down to the row at
// fault, which it marks for the dead-letter topic.
func (p *Pipeline) store(ctx context.Context, commit commitFunc, rows []schema.Row) {
	var refused error
	err := p.Board.Retry(ctx, health.Phoenix, func() error {
		err := commit(ctx, rows)
		if err != nil && store.KindOf(err).IsDataFault() {
			refused, err = err, nil
		}
		return err
	})
	switch {
	case err != nil || refused == nil:
	case len(rows) == 1:
		rows[0].Series.Refusal = &timeline.Refusal{Reason: timeline.Rejected, Detail: "Phoenix refused the row: " + refused.Error()}
	default:
		p.store(ctx, commit, rows[:len(rows)/2])
		p.store(ctx, commit, rows[len(rows)/2:])
	}
}
