package pipeline

import (
	"slices"
	"sync"

	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// batch is the messages, from any of the partitions, whose offsets are committed together.
type batch struct {
	messages []message
	// series holds those of all the messages, in order. A stage that refuses one sets its Refusal.
	series []timeline.Series
	// next is the offset to commit for each partition.
	next    map[int]int64
	skipped int64
	bytes   int

	records, transient []schema.Row
	filtered, empty    int
	// writes counts the pieces that the lanes have yet to write.
	writes sync.WaitGroup
}

type message struct {
	*kafkamsg.Message
	// seriesEnd is where the message's series end in batch.series.
	seriesEnd int
	refusal   *timeline.Refusal
}

// newBatch makes room for about this many series, because growing a slice of them is slow.
func newBatch(series int) *batch {
	return &batch{series: make([]timeline.Series, 0, series+series/8), next: map[int]int64{}}
}

// weight is the batch's share of bytesInFlight. A larger batch takes it all, and so runs alone.
func (b *batch) weight() int64 { return min(int64(b.bytes), bytesInFlight) }

func (p *Pipeline) decode(b *batch, chunk kafkamsg.Chunk) {
	b.next[chunk.Partition] = chunk.Next
	b.skipped += chunk.Skipped
	b.bytes += chunk.Bytes
	for i := range chunk.Messages {
		m := message{Message: &chunk.Messages[i]}
		b.series, m.refusal = p.decoder.Decode(b.series, m.Value)
		m.seriesEnd = len(b.series)
		b.messages = append(b.messages, m)
	}
}

func (b *batch) dropRefusedRows() {
	isRefused := func(row schema.Row) bool { return row.Series.Refusal != nil }
	b.records, b.transient = slices.DeleteFunc(b.records, isRefused), slices.DeleteFunc(b.transient, isRefused)
}

func (b *batch) deadLetters(topic string) (letters []deadletter.Letter) {
	start := 0
	for _, m := range b.messages {
		add := func(refusal *timeline.Refusal, key, value string) {
			letters = append(letters, deadletter.Letter{
				Refusal: *refusal, Topic: topic, Partition: m.Partition, Offset: m.Offset, Key: key, Value: value,
			})
		}
		if m.refusal != nil {
			add(m.refusal, m.Key, m.Value)
		}
		for ; start < m.seriesEnd; start++ {
			if series := &b.series[start]; series.Refusal != nil {
				// A huge key would be repeated for every bad series.
				add(series.Refusal, m.Key[:min(len(m.Key), timeline.MaxNameBytes)], timeline.Wrap(series.Text))
			}
		}
	}
	return letters
}
