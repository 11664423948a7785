package pipeline

import (
	"cmp"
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
	// late holds those of the records that missed the collector's rollups.
	late []schema.Row

	// writes counts the shares that the lanes have yet to write. writeErr is the first that one of them gave up on.
	writes   sync.WaitGroup
	mu       sync.Mutex
	writeErr error
}

type message struct {
	*kafkamsg.Message
	// seriesStart and seriesEnd are where the message's series lie in batch.series.
	seriesStart, seriesEnd int
	refusal                *timeline.Refusal
}

// newBatch makes room for about this many series, because growing a slice of them is slow.
func newBatch(series int) *batch {
	return &batch{series: make([]timeline.Series, 0, series+series/8), next: map[int]int64{}}
}

func (b *batch) isFull(maxSeries int) bool {
	return len(b.series) >= maxSeries || b.bytes >= batchBytes
}

// weight is the batch's share of bytesInFlight. A larger batch takes it all, and so runs alone.
func (b *batch) weight() int64 { return min(int64(b.bytes), bytesInFlight) }

func (b *batch) decode(decoder *timeline.Decoder, chunk kafkamsg.Chunk) {
	b.next[chunk.Partition] = chunk.Next
	b.skipped += chunk.Skipped
	b.bytes += chunk.Bytes
	for i := range chunk.Messages {
		m := message{Message: &chunk.Messages[i], seriesStart: len(b.series)}
		b.series, m.refusal = decoder.Decode(b.series, m.Value)
		m.seriesEnd = len(b.series)
		b.messages = append(b.messages, m)
	}
}

// endWrite records how one lane's share went.
func (b *batch) endWrite(err error) {
	b.mu.Lock()
	b.writeErr = cmp.Or(b.writeErr, err)
	b.mu.Unlock()
	b.writes.Done()
}

// awaitWrites returns nil only if Phoenix has committed or refused each of the batch's rows.
func (b *batch) awaitWrites() error {
	b.writes.Wait()
	return b.writeErr
}

func (b *batch) dropRefusedRows() {
	isRefused := func(row schema.Row) bool { return row.Series.Refusal != nil }
	b.records = slices.DeleteFunc(b.records, isRefused)
	b.transient = slices.DeleteFunc(b.transient, isRefused)
}

func (b *batch) deadLetters(topic string) []deadletter.Letter {
	var letters []deadletter.Letter
	for _, m := range b.messages {
		if m.refusal != nil {
			letters = append(letters, m.letter(topic, m.refusal, m.Key, m.Value))
		}
		// A huge key would be repeated for every bad series.
		shortKey := m.Key[:min(len(m.Key), timeline.MaxNameBytes)]
		for i := m.seriesStart; i < m.seriesEnd; i++ {
			if series := &b.series[i]; series.Refusal != nil {
				letters = append(letters, m.letter(topic, series.Refusal, shortKey, timeline.Wrap(series.Text)))
			}
		}
	}
	return letters
}

func (m message) letter(topic string, refusal *timeline.Refusal, key, value string) deadletter.Letter {
	return deadletter.Letter{
		Refusal:   *refusal,
		Topic:     topic,
		Partition: m.Partition,
		Offset:    m.Offset,
		Key:       key,
		Value:     value,
	}
}
