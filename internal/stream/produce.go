package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/kafkamsg"
)

const (
	produceBytes = 512 << 10
	// A broker closes the connection on a request past 100 MiB, and gives no reason.
	maxProducedBytes = 64 << 20
)

// Produce sends the keys, values and headers of messages, and waits for every in-sync replica. A key picks its
// partition as it does in Java. Produce returns the indexes of the messages that are too large for the topic, and has
// sent all the others. After an error, some may have been sent.
func (c *Client) Produce(ctx context.Context, topic string, messages []kafkamsg.Message) (tooLarge []int, err error) {
	if len(messages) == 0 {
		return nil, nil
	}
	partitions, err := c.partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	p := producer{client: c, topic: topic, messages: messages}
	for partition, indexes := range recordBatches(messages, len(partitions)) {
		if err := p.send(ctx, partition, indexes); err != nil {
			return nil, fmt.Errorf("writing to topic %s: %w", topic, explain(err))
		}
	}
	slices.Sort(p.tooLarge)
	return p.tooLarge, nil
}

// recordBatches yields the partition of each record batch, and the indexes of its messages.
func recordBatches(messages []kafkamsg.Message, partitions int) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		for partition, queue := range byPartition(messages, partitions) {
			for len(queue) > 0 {
				count := firstBatch(messages, queue)
				if !yield(partition, queue[:count]) {
					return
				}
				queue = queue[count:]
			}
		}
	}
}

// byPartition returns the indexes of the messages that go to each of this many partitions.
func byPartition(messages []kafkamsg.Message, partitions int) [][]int {
	numbers := upTo(partitions)
	queues := make([][]int, partitions)
	for i, message := range messages {
		partition := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: keyBytes(message.Key)}, numbers...)
		queues[partition] = append(queues[partition], i)
	}
	return queues
}

// upTo returns the numbers from 0 to count-1.
func upTo(count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// firstBatch returns how many of the queued messages go into the next record batch. It always takes the first message,
// however large.
func firstBatch(messages []kafkamsg.Message, queue []int) (count int) {
	size := 0
	for _, index := range queue {
		grown := size + sizeOf(messages[index])
		if count > 0 && grown > produceBytes {
			break
		}
		size = grown
		count++
	}
	return count
}

func sizeOf(message kafkamsg.Message) int {
	size := len(message.Key) + len(message.Value) + 16
	for _, header := range message.Headers {
		size += len(header.Key) + len(header.Value)
	}
	return size
}

func keyBytes(key string) []byte {
	if key == "" {
		return nil
	}
	return []byte(key)
}

// producer sends the messages of one call to Produce, and collects the indexes of those sent and too large.
type producer struct {
	client         *Client
	topic          string
	messages       []kafkamsg.Message
	compression    kafka.Compression
	sent, tooLarge []int
}

// send writes one record batch, and halves it for as long as the broker finds it too large.
func (p *producer) send(ctx context.Context, partition int, indexes []int) error {
	if sizeOf(p.messages[indexes[0]]) > maxProducedBytes { // Such a message is alone in its record batch.
		p.tooLarge = append(p.tooLarge, indexes[0])
		return nil
	}
	records := make([]kafka.Record, len(indexes))
	for i, index := range indexes {
		message := p.messages[index]
		records[i] = kafka.Record{
			Key:   kafka.NewBytes(keyBytes(message.Key)),
			Value: kafka.NewBytes([]byte(message.Value)),
		}
		for _, header := range message.Headers {
			records[i].Headers = append(records[i].Headers, kafka.Header{Key: header.Key, Value: []byte(header.Value)})
		}
	}
	response, err := p.client.kafka.Produce(ctx, &kafka.ProduceRequest{
		Topic:        p.topic,
		Partition:    partition,
		RequiredAcks: kafka.RequireAll,
		Compression:  p.compression,
		Records:      kafka.NewRecordReader(records...),
	})
	if err != nil {
		err = cmp.Or(errors.Unwrap(err), err) // The wrapper only names kafka-go's method.
	} else {
		err = response.Error
	}
	if err == nil {
		p.sent = append(p.sent, indexes...)
		return nil
	}
	if !errors.Is(err, kafka.MessageSizeTooLarge) && !errors.Is(err, kafka.RecordListTooLarge) {
		return err
	}
	if len(indexes) == 1 {
		p.tooLarge = append(p.tooLarge, indexes[0])
		return nil
	}
	if err := p.send(ctx, partition, indexes[:len(indexes)/2]); err != nil {
		return err
	}
	return p.send(ctx, partition, indexes[len(indexes)/2:])
}
