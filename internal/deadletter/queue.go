package deadletter

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/stream"
	"ams-consumer/internal/timeline"
)

// Entry is a letter at its place in the dead-letter topic.
type Entry struct {
	Letter
	At         kafkamsg.Message
	IsReplayed bool
}

// Filter selects letters. Its zero value selects all.
type Filter struct {
	Reasons      []timeline.Reason
	Since, Until time.Time
}

func (f Filter) matches(entry Entry) bool {
	if len(f.Reasons) > 0 && !slices.Contains(f.Reasons, entry.Reason) {
		return false
	}
	if entry.At.Time.Before(f.Since) {
		return false
	}
	return f.Until.IsZero() || entry.At.Time.Before(f.Until)
}

// Queue is the dead-letter topic as it stood when it was opened. Letters that come later are not in it, which is why a
// replay ends even when its letters fail again.
//
// What was replayed is kept in Kafka, so every operator sees it. Each reason has a consumer group. The metadata of that
// group's offset commit on a partition lists ranges of offsets in which all letters with that reason were replayed.
type Queue struct {
	client       *stream.Client
	topic, group string
	spans        []stream.Span
	// replayed is by reason, then by partition.
	replayed map[timeline.Reason][]ranges
}

// Open reads where the topic ends, and what has been replayed on behalf of a consumer group.
func Open(ctx context.Context, client *stream.Client, topic, group string) (*Queue, error) {
	spans, err := client.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	q := &Queue{
		client:   client,
		topic:    topic,
		group:    group,
		spans:    spans,
		replayed: map[timeline.Reason][]ranges{},
	}
	for _, reason := range timeline.Reasons {
		commits, err := client.CommittedOffsets(ctx, q.groupOf(reason), topic, len(spans))
		if err != nil {
			return nil, err
		}
		for partition, commit := range commits {
			replayed, err := parseRanges(commit.Metadata)
			if err != nil {
				return nil, fmt.Errorf("reading the commit of group %s: %w", q.groupOf(reason), err)
			}
			// Drop what retention has deleted, and what a recreated topic never held.
			replayed = slices.DeleteFunc(replayed, func(r stream.Span) bool {
				return r.End <= spans[partition].Start || r.End > spans[partition].End
			})
			q.replayed[reason] = append(q.replayed[reason], replayed)
		}
	}
	return q, nil
}

func (q *Queue) groupOf(reason timeline.Reason) string {
	return q.group + ".replayed." + string(reason)
}

// Size returns about how many letters there are.
func (q *Queue) Size() (size int64) {
	for _, span := range q.spans {
		size += span.End - span.Start
	}
	return size
}

// Each yields the letters that match, a partition at a time, oldest first.
func (q *Queue) Each(ctx context.Context, filter Filter, yield func(Entry)) error {
	for partition := range q.spans {
		err := q.read(ctx, partition, func(entry Entry) error {
			if filter.matches(entry) {
				yield(entry)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) read(ctx context.Context, partition int, yield func(Entry) error) error {
	return q.client.Read(ctx, q.topic, partition, q.spans[partition], func(message kafkamsg.Message) error {
		entry := Entry{Letter: Parse(message), At: message}
		if replayed, ok := q.replayed[entry.Reason]; ok {
			entry.IsReplayed = replayed[partition].has(message.Offset)
		}
		return yield(entry)
	})
}
