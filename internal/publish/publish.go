// Package publish puts messages on the source topic. Each is keyed by a host, so that one host's series keep their
// order.
package publish

import (
	"context"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/timeline"
)

// Producer sends messages, and returns the indexes of those that are too large for the topic.
type Producer interface {
	Produce(ctx context.Context, topic string, messages []kafkamsg.Message) (tooLarge []int, err error)
}

// Tally counts what a Publisher has sent.
type Tally struct {
	Topic    string `json:"topic"`
	Messages int    `json:"messages"`
	Series   int    `json:"series"`
}

// Publisher sends files or simulated load to one topic.
type Publisher struct {
	producer Producer
	warn     func(text string)
	// Sent is current after an error too.
	Sent Tally
}

// New returns a Publisher that calls warn for what its user should know.
func New(producer Producer, topic string, warn func(text string)) *Publisher {
	return &Publisher{producer: producer, warn: warn, Sent: Tally{Topic: topic}}
}

// keyOf returns the key of a host's messages. A name that is too long to store gives none.
func keyOf(host string) string {
	if len(host) > timeline.MaxNameBytes {
		return ""
	}
	return host
}
