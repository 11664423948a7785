package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
)

// Lag is how far a group is behind on one partition.
type Lag struct {
	Partition int
	// Owner is the client and host of the member that has the partition, or empty.
	Owner string
	// Committed is the start of the log if the group has never committed.
	Committed, End int64
	// Oldest is the Kafka time of the oldest uncommitted message, or zero.
	Oldest time.Time
	// Err says why the offsets are unknown.
	Err error

	oldest position
}

// Messages returns the number of uncommitted offsets.
func (l Lag) Messages() int64 { return max(l.End-l.Committed, 0) }

// Age returns the age of the oldest uncommitted message.
func (l Lag) Age(now time.Time) time.Duration {
	if l.Oldest.IsZero() {
		return 0
	}
	return max(now.Sub(l.Oldest), 0)
}

// Lags returns a group's lag on each partition of a topic, by partition number.
func (c *Client) Lags(ctx context.Context, group, topic string) ([]Lag, error) {
	lags, _, err := c.lagsInOffsets(ctx, group, topic)
	for i, lag := range lags {
		if lag.Err == nil && lag.Messages() > 0 {
			lags[i].Oldest = c.timeAt(ctx, topic, lag.oldest)
		}
	}
	return lags, err
}

// lagsInOffsets leaves out Oldest, which takes a fetch for each partition. It also reports whether the group is stable.
func (c *Client) lagsInOffsets(ctx context.Context, group, topic string) ([]Lag, bool, error) {
	spans, err := c.spans(ctx, topic)
	if err != nil {
		return nil, false, err
	}
	commits, err := c.CommittedOffsets(ctx, group, topic, len(spans))
	if err != nil {
		return nil, false, err
	}
	owners, isStable, err := c.owners(ctx, group, topic)
	if err != nil {
		return nil, false, err
	}
	lags := make([]Lag, len(spans))
	for i, span := range spans {
		committed := commits[i].Offset
		if committed < 0 {
			committed = span.Start
		}
		lags[i] = Lag{Partition: i, Owner: owners[i], Committed: committed, End: span.End, Err: span.err, oldest: position{i, max(committed, span.Start)}}
	}
	return lags, isStable, nil
}

// timeAt returns the time of the batch that holds an offset, or zero if it cannot be read just now.
func (c *Client) timeAt(ctx context.Context, topic string, at position) time.Time {
	fetched, err := c.fetch(ctx, topic, []position{at}, fetchSize{minBytes: 1, partitionMaxBytes: 1, maxBytes: 1})
	if err != nil || len(fetched) == 0 || len(fetched[0].Batches) < batchHeaderLen {
		return time.Time{}
	}
	return batch(fetched[0].Batches).timeOf(0)
}

func (c *Client) owners(ctx context.Context, group, topic string) (owners map[int]string, isStable bool, err error) {
	response, err := c.kafka.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{group}})
	if err == nil && len(response.Groups) > 0 {
		err = response.Groups[0].Error
	}
	if err != nil {
		return nil, false, fmt.Errorf("describing group %s: %w", group, explain(err))
	}
	owners = map[int]string{}
	for _, description := range response.Groups {
		isStable = description.GroupState == "Stable"
		for _, member := range description.Members {
			for _, assigned := range member.MemberAssignments.Topics {
				for _, partition := range assigned.Partitions {
					if assigned.Topic == topic {
						owners[partition] = member.ClientID + member.ClientHost
					}
				}
			}
		}
	}
	return owners, isStable, nil
}
