package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/retry"
)

const (
	// commandPatience outlasts the election that follows the loss of a broker.
	commandPatience = 30 * time.Second
	// quietPatience is how long a failure may last before the user is told of it.
	quietPatience = 2 * time.Second
	// newTopicPatience is how long the news of a new topic may take to reach every broker.
	newTopicPatience = 2 * time.Second
)

// Patient is a Client for a command. It waits out passing errors, such as a change of leader, for a bounded time. The
// services do not use it: they report each failure at once, and have retries and deadlines of their own.
type Patient struct {
	*Client
	warn func(text string)
}

// Patient returns a Patient that calls warn when a wait gets long.
func (c *Client) Patient(warn func(text string)) *Patient { return &Patient{Client: c, warn: warn} }

// Retry repeats attempt, with fresh metadata, while it fails with a passing error. A cluster that was never reached
// fails at once, because the cause is then likely to be a setting.
func (p *Patient) Retry(ctx context.Context, attempt func() error) error {
	// The first attempt is made even if ctx has ended, because a caller may have work to finish.
	if _, err := p.metadata(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	err := attempt()
	failedAt := time.Now()
	hasWarned := false
	for delay := 100 * time.Millisecond; isPassingError(err); delay = min(2*delay, time.Second) {
		if time.Since(failedAt) > commandPatience {
			return fmt.Errorf("still failing after %s: %w", commandPatience, err)
		}
		if !hasWarned && time.Since(failedAt) > quietPatience {
			hasWarned = true
			p.warn(fmt.Sprintf("%v: trying again for up to %s", err, commandPatience))
		}
		if !retry.Sleep(ctx, delay) {
			return ctx.Err()
		}
		err = p.renewMetadata(ctx)
		if err == nil {
			err = attempt()
		}
	}
	return err
}

// renewMetadata closes the connections, because kafka-go has no other way to drop the metadata that it caches.
func (p *Patient) renewMetadata(ctx context.Context) error {
	p.transport.CloseIdleConnections()
	_, err := p.metadata(ctx)
	return err
}

func isPassingError(err error) bool {
	if code, ok := errors.AsType[kafka.Error](err); ok {
		// kafka-go counts a record that the broker finds invalid as temporary.
		return (code.Temporary() && code != kafka.InvalidMessage) ||
			code == kafka.BrokerNotAvailable || code == kafka.ReplicaNotAvailable
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	causes := append([]error{protocol.ErrNoLeader, protocol.ErrNoTopic, protocol.ErrNoPartition}, hangUps...)
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// Delivery holds the indexes of the messages that the topic took, and of those that are too large for it.
type Delivery struct{ Sent, TooLarge []int }

// Deliver is Client.Produce with retries, and its result holds after an error too. The end of ctx stops a retry but no
// request, so that an interrupted command knows what it has sent. A record batch whose reply is lost is sent again.
func (p *Patient) Deliver(ctx context.Context, topic string, messages []kafkamsg.Message) (Delivery, error) {
	var delivery Delivery
	if len(messages) == 0 {
		return delivery, nil
	}
	partitions, err := p.countPartitions(ctx, topic)
	if err != nil {
		return delivery, err
	}
	for partition, indexes := range recordBatches(messages, partitions) {
		sender := producer{client: p.Client, topic: topic, messages: messages}
		err = p.Retry(ctx, func() error {
			// The producer halves a record batch that is too large, and settles the halves in order.
			settled := len(sender.sent) + len(sender.tooLarge)
			if err := sender.send(context.WithoutCancel(ctx), partition, indexes[settled:]); err != nil {
				return fmt.Errorf("writing to topic %s: %w", topic, explain(err))
			}
			return nil
		})
		delivery.Sent = append(delivery.Sent, sender.sent...)
		delivery.TooLarge = append(delivery.TooLarge, sender.tooLarge...)
		if err != nil {
			break
		}
	}
	slices.Sort(delivery.Sent)
	slices.Sort(delivery.TooLarge)
	return delivery, err
}

func (p *Patient) countPartitions(ctx context.Context, topic string) (count int, err error) {
	began := time.Now()
	err = p.Retry(ctx, func() error {
		partitions, err := p.partitions(ctx, topic)
		count = len(partitions)
		if errors.Is(err, ErrNoTopic) && time.Since(began) < newTopicPatience {
			return protocol.ErrNoTopic
		}
		return err
	})
	return count, err
}

// Read is Client.Read with retries, each of which goes on after the last message. An error of yield is final.
func (p *Patient) Read(
	ctx context.Context, topic string, partition int, span Span, yield func(kafkamsg.Message) error,
) error {
	var yieldErr error
	advance := func(message kafkamsg.Message) error {
		span.Start = message.Offset + 1
		yieldErr = yield(message)
		return yieldErr
	}
	attempt := func() error {
		before := span.Start
		err := p.Client.Read(ctx, topic, partition, span, advance)
		if err == nil {
			span.Start = span.End
		}
		if span.Start > before { // A failure after progress gets a new Retry, with all of its time.
			return nil
		}
		return err
	}
	for span.Start < span.End {
		err := p.Retry(ctx, attempt)
		if err := cmp.Or(yieldErr, err); err != nil {
			return err
		}
	}
	return nil
}
