package deadletter

import (
	"context"
	"errors"
	"strings"
	"testing"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/timeline"
)

// limitedTopic takes the messages that are no larger than its limit.
type limitedTopic struct {
	limit   int
	err     error
	letters []Letter
}

func (topic *limitedTopic) Produce(_ context.Context, _ string, messages []kafkamsg.Message) (tooLarge []int, _ error) {
	for i, message := range messages {
		size := len(message.Key) + len(message.Value)
		for _, header := range message.Headers {
			size += len(header.Key) + len(header.Value)
		}
		if size > topic.limit {
			tooLarge = append(tooLarge, i)
		} else {
			topic.letters = append(topic.letters, Parse(message))
		}
	}
	return tooLarge, topic.err
}

var small = Letter{Refusal: timeline.Refusal{Reason: timeline.BadValue, Detail: "why"}, Topic: "source", Partition: 3, Offset: 1 << 40, Key: "host", Value: "text"}

func TestALetterIsCutUntilItFits(t *testing.T) {
	large, longKey := small, small
	large.Value, longKey.Key = strings.Repeat("v", 2<<20), strings.Repeat("k", 2<<20)
	for limit, kept := range map[int]int{1 << 20: 64 << 10, 5000: 4096, 500: 256} {
		topic, cutValue, cutKey := &limitedTopic{limit: limit}, large, longKey
		cutValue.Value, cutValue.FullSize, cutKey.Key = large.Value[:kept], len(large.Value), longKey.Key[:kept]
		err := Send(t.Context(), topic, "dlq", []Letter{large, small, longKey})
		if err != nil || len(topic.letters) != 3 || [3]Letter(topic.letters) != [3]Letter{small, cutValue, cutKey} {
			t.Errorf("limit %d: %v, letters %.40v", limit, err, topic.letters)
		}
	}
}

func TestSendFailsRatherThanDropALetter(t *testing.T) {
	for want, topic := range map[string]*limitedTopic{"max.message.bytes": {limit: 10}, "outage": {limit: 1000, err: errors.New("outage")}} {
		if err := Send(t.Context(), topic, "dlq", []Letter{small}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
