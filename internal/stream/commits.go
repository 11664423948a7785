package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/health"
)

// Commit is what a group has stored for a partition. Its Offset is negative if there is none.
type Commit struct {
	Offset int64
	Note   string
}

// Commits returns a group's commits on the first count partitions of a topic.
func (c *Client) Commits(ctx context.Context, group, topic string, count int) ([]Commit, error) {
	commits, numbers := make([]Commit, count), make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	response, err := c.askCoordinator(ctx, &kafka.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{topic: numbers}})
	if err == nil {
		for _, p := range response.Topics[topic] {
			commits[p.Partition], err = Commit{p.CommittedOffset, p.Metadata}, cmp.Or(err, p.Error)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", group, explain(err))
	}
	return commits, nil
}

// askCoordinator waits out the moment in which a cluster creates its offsets topic or loads a group.
func (c *Client) askCoordinator(ctx context.Context, request *kafka.OffsetFetchRequest) (*kafka.OffsetFetchResponse, error) {
	for attempt := 1; ; attempt++ {
		response, err := c.kafka.OffsetFetch(ctx, request)
		if err == nil {
			err = response.Error
		}
		if !isCoordinatorStarting(err) || attempt == 20 || !health.Sleep(ctx, 250*time.Millisecond) {
			return response, err
		}
	}
}

func isCoordinatorStarting(err error) bool {
	return errors.Is(err, kafka.GroupCoordinatorNotAvailable) || errors.Is(err, kafka.GroupLoadInProgress) ||
		errors.Is(err, kafka.NotCoordinatorForGroup) || errors.Is(err, kafka.BrokerNotAvailable)
}

// StoreCommit stores a commit for a group that has no members.
func (c *Client) StoreCommit(ctx context.Context, group, topic string, partition int, commit Commit) error {
	response, err := c.kafka.OffsetCommit(ctx, &kafka.OffsetCommitRequest{GroupID: group, GenerationID: -1,
		Topics: map[string][]kafka.OffsetCommit{topic: {{Partition: partition, Offset: commit.Offset, Metadata: commit.Note}}}})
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
