package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/retry"
)

// CommittedOffset is what a group has stored for a partition. Its Offset is negative if there is none.
type CommittedOffset struct {
	Offset   int64
	Metadata string
}

// CommittedOffsets returns a group's committed offsets on the first count partitions of a topic.
func (c *Client) CommittedOffsets(ctx context.Context, group, topic string, count int) ([]CommittedOffset, error) {
	commits := make([]CommittedOffset, count)
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	request := &kafka.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: numbers}}
	response, err := c.askCoordinator(ctx, request)
	if err == nil {
		for _, p := range response.Topics[topic] {
			commits[p.Partition] = CommittedOffset{Offset: p.CommittedOffset, Metadata: p.Metadata}
			err = cmp.Or(err, p.Error)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, explain(err))
	}
	return commits, nil
}

// askCoordinator waits out the moment in which a cluster creates its offsets topic or loads a group.
func (c *Client) askCoordinator(
	ctx context.Context, request *kafka.OffsetFetchRequest,
) (*kafka.OffsetFetchResponse, error) {
	const maxAttempts = 20
	for attempt := 1; ; attempt++ {
		response, err := c.kafka.OffsetFetch(ctx, request)
		if err == nil {
			err = response.Error
		}
		if !isCoordinatorStarting(err) || attempt == maxAttempts {
			return response, err
		}
		if !retry.Sleep(ctx, 250*time.Millisecond) {
			return response, err
		}
	}
}

func isCoordinatorStarting(err error) bool {
	return errors.Is(err, kafka.GroupCoordinatorNotAvailable) || errors.Is(err, kafka.GroupLoadInProgress) ||
		errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.BrokerNotAvailable)
}

// CommitOffset commits an offset for a group that has no members.
func (c *Client) CommitOffset(ctx context.Context, group, topic string, partition int, commit CommittedOffset) error {
	offset := kafka.OffsetCommit{Partition: partition, Offset: commit.Offset, Metadata: commit.Metadata}
	response, err := c.kafka.OffsetCommit(ctx, &kafka.OffsetCommitRequest{
		GroupID:      group,
		GenerationID: -1,
		Topics:       map[string][]kafka.OffsetCommit{topic: {offset}},
	})
	if err == nil {
		for _, p := range response.Topics[topic] {
			err = cmp.Or(err, p.Error)
		}
	}
	if err != nil {
		return fmt.Errorf("storing an offset of group %s: %w", group, explain(err))
	}
	return nil
}
