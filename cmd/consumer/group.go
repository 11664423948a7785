package main

import (
	"fmt"
	"strings"
	"time"

	"ams-consumer/internal/stream"
)

// groupSettings say how a replica joins its group.
type groupSettings struct {
	StartFrom           place    `group:"consumer" default:"earliest" help:"Where to begin a partition that has no committed offset: earliest, latest, an age or a time."`
	KafkaSessionTimeout duration `group:"consumer" default:"10s" help:"How long Kafka waits for a silent replica before another takes its partitions. If the broker refuses 10s, a value that it takes is used."`
}

// place is a point in a partition's log.
type place struct{ stream.Place }

func (p *place) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "earliest":
		p.Place = stream.Place{}
	case "latest":
		p.Place = stream.Place{IsEnd: true}
	default:
		var at moment
		if at.UnmarshalText(text) != nil {
			return fmt.Errorf("%q is not earliest, latest, an age such as 15m, or a time such as 2026-01-31T08:00:00Z", text)
		}
		p.Place = stream.Place{Time: at.Time}
	}
	return nil
}

func (s *groupSettings) validateGroup() error {
	if timeout := time.Duration(s.KafkaSessionTimeout); timeout < time.Second || timeout > time.Hour {
		return fmt.Errorf("--kafka-session-timeout: %s is not between 1s and 1h", timeout)
	}
	return nil
}
