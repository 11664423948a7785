package publish

import (
	"context"
	"fmt"
	"slices"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/timeline"
)

const (
	// messageBytes is where a host's series are cut into several messages. It fits Kafka's default limit.
	messageBytes = 1_000_000
	// maxSeriesBytes is twice what a series with the most points can take. A larger one is not even offered to Kafka.
	maxSeriesBytes = 8 << 20
	// roundBytes bounds the copies of series that wait for Kafka at one time.
	roundBytes = 4 << 20
	// A body is sent in parts of at most this many hosts and series, so that their index stays small.
	maxPartHosts  = 10_000
	maxPartSeries = 200_000
)

// ProduceFunc sends messages, and returns the indexes of those that are too large for the topic.
type ProduceFunc func(ctx context.Context, messages []kafkamsg.Message) (tooLarge []int, err error)

// MalformedError is text that is no message. Nothing of it was sent.
type MalformedError struct{ Detail string }

func (e *MalformedError) Error() string { return e.Detail }

// OversizedError is a series that does not fit the topic even alone. All the other series were sent.
type OversizedError struct {
	Host  string
	Bytes int
}

func (e *OversizedError) Error() string {
	return fmt.Sprintf("a series of host %s has %d bytes, which is too large for the topic: "+
		"send fewer points at a time, or raise its max.message.bytes", timeline.Excerpt(e.Host), e.Bytes)
}

// SendBody publishes one message for each host in a body, with that host's series in their order. A message that is
// too large for the topic is split between series.
func SendBody(ctx context.Context, produce ProduceFunc, text string) error {
	if timeline.IsPlaceholder(text) {
		return nil
	}
	b := &body{text: text, produce: produce, byHost: map[string]*hostSeries{}}
	var err error
	refusal := timeline.Locate(text, func(host string, start, end int) {
		if err == nil && b.isPartFull() {
			err = b.sendEarly(ctx)
		}
		if err == nil {
			b.add(keyOf(host), span{start: int32(start), end: int32(end)})
		}
	})
	if refusal != nil {
		return &MalformedError{Detail: refusal.Detail}
	}
	if err != nil {
		return err
	}
	if err := b.sendPart(ctx); err != nil {
		return err
	}
	return b.oversized
}

// body is a message on its way to the topic, with the series that have been located and not yet sent.
type body struct {
	text    string
	produce ProduceFunc

	hosts  []*hostSeries
	byHost map[string]*hostSeries
	series int

	// isInParts says that some of the body was sent before its end was reached.
	isInParts bool
	oversized error
}

// span is where a series lies in the body.
type span struct{ start, end int32 }

func (s span) size() int { return int(s.end - s.start) }

type hostSeries struct {
	key    string
	unsent []span
	// maxBytes falls each time that the topic refuses a message.
	maxBytes int
}

func (b *body) isPartFull() bool { return len(b.hosts) > maxPartHosts || b.series >= maxPartSeries }

func (b *body) add(key string, series span) {
	if series.size() > maxSeriesBytes {
		b.oversized = &OversizedError{Host: key, Bytes: series.size()}
		return
	}
	host := b.byHost[key]
	if host == nil {
		host = &hostSeries{key: key, maxBytes: messageBytes}
		b.byHost[key] = host
		b.hosts = append(b.hosts, host)
	}
	host.unsent = append(host.unsent, series)
	b.series++
}

// sendEarly sends a part while the body is still being read. It first makes sure that the rest is well formed.
func (b *body) sendEarly(ctx context.Context) error {
	if !b.isInParts {
		if refusal := timeline.Locate(b.text, func(string, int, int) {}); refusal != nil {
			return &MalformedError{Detail: refusal.Detail}
		}
		b.isInParts = true
	}
	return b.sendPart(ctx)
}

// sendPart sends the located series. A round has at most one message of each host, so one that must be split is never
// overtaken.
func (b *body) sendPart(ctx context.Context) error {
	for len(b.hosts) > 0 {
		messages, counts := b.nextRound()
		tooLarge, err := b.produce(ctx, messages)
		if err != nil {
			return err
		}
		for _, i := range tooLarge {
			// A whole body of one series can be too large because of what surrounds that series.
			isLoneSeries := len(messages[i].Value) <= len(timeline.Wrap())+b.hosts[i].unsent[0].size()
			if isLoneSeries {
				b.oversized = &OversizedError{Host: messages[i].Key, Bytes: b.hosts[i].unsent[0].size()}
				continue
			}
			b.hosts[i].maxBytes = min(b.hosts[i].maxBytes, len(messages[i].Value)) / 2
			counts[i] = 0
		}
		for i, count := range counts {
			b.hosts[i].unsent = b.hosts[i].unsent[count:]
		}
		b.hosts = slices.DeleteFunc(b.hosts, func(host *hostSeries) bool { return len(host.unsent) == 0 })
	}
	clear(b.byHost)
	b.series = 0
	return nil
}

// nextRound returns the next message of each of the first hosts, and how many series each message holds.
func (b *body) nextRound() (messages []kafkamsg.Message, counts []int) {
	size := 0
	for _, host := range b.hosts {
		value, count := b.nextMessage(host)
		messages = append(messages, kafkamsg.Message{Key: host.key, Value: value})
		counts = append(counts, count)
		size += len(value)
		if size >= roundBytes {
			break
		}
	}
	return messages, counts
}

func (b *body) nextMessage(host *hostSeries) (value string, count int) {
	isWholeBody := len(host.unsent) == b.series && !b.isInParts && b.oversized == nil
	if isWholeBody && len(b.text) <= host.maxBytes {
		return b.text, b.series // This is what every Ambari daemon sends, and it needs no copy.
	}
	var texts []string
	size := 0
	for _, series := range host.unsent {
		size += series.size() + len(",")
		if size > host.maxBytes && len(texts) > 0 {
			break
		}
		texts = append(texts, b.text[series.start:series.end])
	}
	return timeline.Wrap(texts...), len(texts)
}
