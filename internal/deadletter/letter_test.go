package deadletter

import (
	"context"
	"errors"
	"slices"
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

var small = Letter{
	Refusal:   timeline.Refusal{Reason: timeline.BadValue, Detail: "why"},
	Topic:     "source",
	Partition: 3,
	Offset:    1 << 40,
	Key:       "host",
	Value:     "text",
}

func TestALetterIsCutUntilItFits(t *testing.T) {
	large := small
	large.Value = strings.Repeat("v", 2<<20)
	longKey := small
	longKey.Key = strings.Repeat("k", 2<<20)
	for limit, kept := range map[int]int{1 << 20: 64 << 10, 5000: 4096, 500: 256} {
		cutValue := large
		cutValue.Value = large.Value[:kept]
		cutValue.FullSize = len(large.Value)
		cutKey := longKey
		cutKey.Key = longKey.Key[:kept]

		topic := &limitedTopic{limit: limit}
		err := Send(t.Context(), topic, "dlq", []Letter{large, small, longKey})
		if err != nil {
			t.Errorf("limit %d: %v", limit, err)
		}
		if want := []Letter{small, cutValue, cutKey}; !slices.Equal(topic.letters, want) {
			t.Errorf("limit %d:\ngot  %.40v\nwant %.40v", limit, topic.letters, want)
		}
	}
}

func TestSendFailsRatherThanDropALetter(t *testing.T) {
	for want, topic := range map[string]*limitedTopic{
		"max.message.bytes": {limit: 10},
		"outage":            {limit: 1000, err: errors.New("outage")},
	} {
		err := Send(t.Context(), topic, "dlq", []Letter{small})
		if err == nil {
			t.Errorf("got no error, want %q", want)
			continue
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("the error %q lacks %q", err, want)
		}
	}
}
