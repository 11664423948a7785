package deadletter

import (
	"context"
	"slices"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/stream"
	"ams-consumer/internal/timeline"
)

// Replay says which letters to publish again.
type Replay struct {
	Filter
	// To is the topic to publish to.
	To     string
	DryRun bool
	// Progress is called for each letter read, whether it matches or not.
	Progress func()
}

// Tally counts the letters of one reason that matched a replay.
type Tally struct {
	Replayed        int `json:"replayed"`
	AlreadyReplayed int `json:"already_replayed"`
	// Unfit letters were cut short, or are too large for the source topic. They stay as they are.
	Unfit int `json:"unfit"`
}

// Replay publishes the matching letters that were not replayed before. If it is interrupted, the next one repeats at
// most a few hundred.
func (q *Queue) Replay(ctx context.Context, replay Replay) (map[timeline.Reason]*Tally, error) {
	tallies := map[timeline.Reason]*Tally{}
	for partition := range q.spans {
		r := partitionReplay{
			Replay:     replay,
			queue:      q,
			partition:  partition,
			tallies:    tallies,
			nextOffset: map[timeline.Reason]int64{},
		}
		if err := q.read(ctx, partition, func(entry Entry) error { return r.add(ctx, entry) }); err != nil {
			return tallies, err
		}
		if err := r.flush(ctx); err != nil {
			return tallies, err
		}
	}
	return tallies, nil
}

type partitionReplay struct {
	Replay
	queue     *Queue
	partition int
	tallies   map[timeline.Reason]*Tally
	// nextOffset is the offset after the last letter of each reason. A letter's range starts there, so that a run of
	// replayed letters is one range even if letters with other reasons lie between them.
	nextOffset map[timeline.Reason]int64

	pending      []pendingLetter
	pendingBytes int
}

type pendingLetter struct {
	Letter
	span stream.Span
}

func (r *partitionReplay) add(ctx context.Context, entry Entry) error {
	const (
		maxPendingLetters = 500
		maxPendingBytes   = 4 << 20
	)
	r.Progress()
	span := stream.Span{Start: r.nextOffset[entry.Reason], End: entry.At.Offset + 1}
	r.nextOffset[entry.Reason] = span.End
	if !r.matches(entry) || !slices.Contains(timeline.Reasons, entry.Reason) {
		return nil
	}
	if r.tallies[entry.Reason] == nil {
		r.tallies[entry.Reason] = &Tally{}
	}
	tally := r.tallies[entry.Reason]
	switch {
	case entry.IsReplayed:
		tally.AlreadyReplayed++
	case entry.FullSize > 0:
		tally.Unfit++
	case r.DryRun:
		tally.Replayed++
	default:
		r.pending = append(r.pending, pendingLetter{Letter: entry.Letter, span: span})
		r.pendingBytes += len(entry.Value)
	}
	if len(r.pending) < maxPendingLetters && r.pendingBytes < maxPendingBytes {
		return nil
	}
	return r.flush(ctx)
}

// flush publishes the pending letters before the offset commit that marks them as replayed, so a crash repeats
// letters and never drops one.
func (r *partitionReplay) flush(ctx context.Context) error {
	q := r.queue
	messages := make([]kafkamsg.Message, len(r.pending))
	for i, letter := range r.pending {
		messages[i] = kafkamsg.Message{Key: letter.Key, Value: letter.Value}
	}
	tooLarge, err := q.client.Produce(ctx, r.To, messages)
	if err != nil {
		return err
	}
	changed := map[timeline.Reason]bool{}
	for i, letter := range r.pending {
		if slices.Contains(tooLarge, i) {
			r.tallies[letter.Reason].Unfit++
			continue
		}
		r.tallies[letter.Reason].Replayed++
		changed[letter.Reason] = true
		q.replayed[letter.Reason][r.partition] = q.replayed[letter.Reason][r.partition].with(letter.span)
	}
	r.pending = nil
	r.pendingBytes = 0
	for reason := range changed {
		// A broker takes 4,096 bytes of metadata in an offset commit, so the oldest ranges are forgotten.
		const maxRanges = 150
		replayed := q.replayed[reason][r.partition]
		replayed = replayed[max(len(replayed)-maxRanges, 0):]
		commit := stream.CommittedOffset{Offset: replayed[len(replayed)-1].End, Metadata: replayed.String()}
		if err := q.client.CommitOffset(ctx, q.groupOf(reason), q.topic, r.partition, commit); err != nil {
			return err
		}
	}
	return nil
}
