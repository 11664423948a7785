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

	// head is where the oldest uncommitted message is.
	head position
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
	state, err := c.groupState(ctx, group, topic)
	if err != nil {
		return nil, err
	}
	for i, lag := range state.lags {
		if lag.Err == nil && lag.Messages() > 0 {
			state.lags[i].Oldest = c.timeAt(ctx, topic, lag.head)
		}
	}
	return state.lags, nil
}

// groupState leaves out each lag's Oldest, which takes a fetch for each partition.
func (c *Client) groupState(ctx context.Context, group, topic string) (GroupState, error) {
	spans, err := c.spans(ctx, topic)
	if err != nil {
		return GroupState{}, err
	}
	offsets, err := c.CommittedOffsets(ctx, group, topic, len(spans))
	if err != nil {
		return GroupState{}, err
	}
	description, err := c.describeGroup(ctx, group)
	if err != nil {
		return GroupState{}, err
	}
	owners := ownersOf(description, topic)
	state := GroupState{isStable: description.GroupState == "Stable"}
	for partition, span := range spans {
		committed := offsets[partition].Offset
		if committed < 0 {
			committed = span.Start
		}
		state.lags = append(state.lags, Lag{
			Partition: partition,
			Owner:     owners[partition],
			Committed: committed,
			End:       span.End,
			Err:       span.err,
			head:      position{partition: partition, offset: max(committed, span.Start)},
		})
	}
	return state, nil
}

// timeAt returns the time of the record batch that holds an offset, or zero if it cannot be read just now.
func (c *Client) timeAt(ctx context.Context, topic string, at position) time.Time {
	oneBatch := fetchSize{minBytes: 1, partitionMaxBytes: 1, maxBytes: 1}
	fetched, err := c.fetch(ctx, topic, []position{at}, oneBatch)
	if err != nil || len(fetched) == 0 || len(fetched[0].Batches) < batchHeaderLen {
		return time.Time{}
	}
	return batch(fetched[0].Batches).timeOf(0)
}

func (c *Client) describeGroup(ctx context.Context, group string) (kafka.DescribeGroupsResponseGroup, error) {
	var description kafka.DescribeGroupsResponseGroup
	response, err := c.kafka.DescribeGroups(ctx, &kafka.DescribeGroupsRequest{GroupIDs: []string{group}})
	if err == nil && len(response.Groups) > 0 {
		description = response.Groups[0]
		err = description.Error
	}
	if err != nil {
		return description, fmt.Errorf("describing group %s: %w", group, explain(err))
	}
	return description, nil
}

// ownersOf names the member that has each partition of a topic.
func ownersOf(group kafka.DescribeGroupsResponseGroup, topic string) map[int]string {
	owners := map[int]string{}
	for _, member := range group.Members {
		for _, assigned := range member.MemberAssignments.Topics {
			if assigned.Topic != topic {
				continue
			}
			for _, partition := range assigned.Partitions {
				owners[partition] = member.ClientID + member.ClientHost
			}
		}
	}
	return owners
}
