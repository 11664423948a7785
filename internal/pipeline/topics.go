package pipeline

import (
	"context"
	"fmt"
	"slices"

	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// produceAtOnce bounds the memory of one attempt, and how much a failed one repeats.
const produceAtOnce = 2000

// forwardTransient sends each transient series to Kafka as a message of its own, keyed by host.
func (p *Pipeline) forwardTransient(ctx context.Context, transient []schema.Row) error {
	for rows := range slices.Chunk(transient, produceAtOnce) {
		messages := make([]kafkamsg.Message, len(rows))
		for i, row := range rows {
			messages[i] = kafkamsg.Message{Key: row.Series.Host, Value: timeline.Wrap(row.Series.Text)}
		}
		var tooLarge []int
		err := retry.Until(ctx, p.Health.TransientSink.Watch(), func() (err error) {
			tooLarge, err = p.Producer.Produce(ctx, p.TransientTopic, messages)
			return err
		})
		if err != nil {
			return err
		}
		for _, i := range tooLarge {
			detail := fmt.Sprintf("the series has %d bytes, over the max.message.bytes of topic %s",
				len(messages[i].Value), p.TransientTopic)
			rows[i].Series.Refusal = &timeline.Refusal{Reason: timeline.TooLarge, Detail: detail}
		}
	}
	return nil
}

func (p *Pipeline) sendDeadLetters(ctx context.Context, all []deadletter.Letter) error {
	for letters := range slices.Chunk(all, produceAtOnce) {
		err := retry.Until(ctx, p.Health.DeadLetters.Watch(), func() error {
			return deadletter.Send(ctx, p.Producer, p.DeadLetterTopic, letters)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
