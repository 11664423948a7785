//go:build integration

package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/stream"
	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/timeline"
)

const recreationWarning = "the topic was recreated, reading it from its start"

func (s *scenario) groupSignal(replica *harness.Replica, signal syscall.Signal) {
	s.t.Helper()
	must(s.t, syscall.Kill(replica.PID(), signal))
}

func (s *scenario) groupAwaitLogged(replica *harness.Replica, text string) {
	s.t.Helper()
	eventually(s.t, func() error {
		if !strings.Contains(replica.Log(), text) {
			return fmt.Errorf("the log does not say %q", text)
		}
		return nil
	})
}

// groupOffset returns what the group has stored for partition 0.
func (s *scenario) groupOffset() stream.CommittedOffset {
	s.t.Helper()
	var offsets []stream.CommittedOffset
	eventually(s.t, func() (err error) {
		offsets, err = s.kafka.CommittedOffsets(s.t.Context(), s.name, s.name, 1)
		return err
	})
	return offsets[0]
}

func (s *scenario) groupCommit(offset stream.CommittedOffset) {
	s.t.Helper()
	eventually(s.t, func() error { return s.kafka.CommitOffset(s.t.Context(), s.name, s.name, 0, offset) })
}

func (s *scenario) recreationDelete() {
	s.t.Helper()
	response, err := s.admin.DeleteTopics(s.t.Context(), &kafka.DeleteTopicsRequest{Topics: []string{s.name}})
	must(s.t, err)
	must(s.t, response.Errors[s.name])
}

// recreationCreate waits for a deletion to end, and for the scenario's client to see the new topic.
func (s *scenario) recreationCreate(partitions int) {
	s.t.Helper()
	topic := kafka.TopicConfig{Topic: s.name, NumPartitions: partitions, ReplicationFactor: 1}
	eventually(s.t, func() error {
		response, err := s.admin.CreateTopics(s.t.Context(), &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}})
		if err != nil {
			return err
		}
		return response.Errors[s.name]
	})
	eventually(s.t, func() error {
		spans, err := s.kafka.Spans(s.t.Context(), s.name)
		if err == nil && len(spans) != partitions {
			return fmt.Errorf("the topic has %d partitions, want %d", len(spans), partitions)
		}
		return err
	})
}

func TestRecreatedTopicIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	replica := s.start("--start-from", "latest", "--kafka-session-timeout", "2m")
	wantValue(t, "partition_rewinds_total at the start", s.metric(replica, "partition_rewinds_total"), 0)
	s.load(1)
	s.awaitDrained()

	// The replica sees the topic vanish. The new one has fewer partitions, and is past the old offsets when it looks.
	s.recreationDelete()
	s.awaitUnready(replica, "topic "+s.name+" does not exist")
	s.groupAwaitLogged(replica, "generation ended")
	s.groupSignal(replica, syscall.SIGSTOP)
	s.recreationCreate(1)
	s.load(2)
	s.groupSignal(replica, syscall.SIGCONT)
	s.awaitMetric(replica, 1, "partition_rewinds_total")
	s.awaitDrained()
	s.wantLogged(replica.Log(), recreationWarning)

	// The replica sees nothing of the next recreation, which keeps the layout.
	s.groupSignal(replica, syscall.SIGSTOP)
	s.recreationDelete()
	s.recreationCreate(1)
	s.load(3)
	s.groupSignal(replica, syscall.SIGCONT)
	s.awaitMetric(replica, 2, "partition_rewinds_total")
	s.verify()
	s.awaitReady(replica)
	wantValue(t, "partition_rewinds_total", s.metric(replica, "partition_rewinds_total"), 2)
}

func TestOffsetOfAFormerTopicSkipsNothing(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	replica := s.start()
	s.load(1)
	s.awaitDrained()
	old := s.groupOffset()
	// Without topic ids, only a replica that saw the topic go can tell an old offset from a new one.
	hasTopicIDs := !kafkaIsBefore("2.8")
	if hasTopicIDs {
		s.terminate(replica)
		s.recreationDelete()
	} else {
		s.recreationDelete()
		s.groupAwaitLogged(replica, "generation ended")
		s.groupSignal(replica, syscall.SIGSTOP)
	}
	s.recreationCreate(2)
	s.load(4)
	s.groupCommit(old)
	if hasTopicIDs {
		replica = s.start("--start-from", "latest")
	} else {
		s.groupSignal(replica, syscall.SIGCONT)
	}
	s.groupAwaitLogged(replica, recreationWarning)
	s.verify()
}

func TestOffsetPastTheEndIsConfirmedAndCounted(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.load(1)
	s.groupCommit(stream.CommittedOffset{Offset: loadHosts + 1})
	replica := s.start("--log-level", "debug")
	s.awaitMetric(replica, loadHosts, "messages_total")
	s.verify()
	wantValue(t, "partition_rewinds_total", s.metric(replica, "partition_rewinds_total"), 1)
	beforeRewind, _, _ := strings.Cut(replica.Log(), "the offset is past the end of the log")
	if refusals := strings.Count(beforeRewind, "Offset Out Of Range"); refusals < 2 {
		t.Errorf("the partition was rewound after %d refused fetches, want several", refusals)
	}
	for _, line := range []string{`"fetch"`, `"batch"`, `"offset commit"`} {
		s.groupAwaitLogged(replica, line)
	}
}

func TestStartFromLatestSkipsOnlyOnce(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.binary = s.binary.With("start-from", "latest")
	s.publish(timeline.Wrap(s.series(s.name+".skipped", s.name, "1")))
	first := s.launch()
	second := s.launch()
	s.awaitActiveAndSpare(first, second)
	wantValue(t, "the offset before any message is read", s.groupOffset().Offset, 1)
	s.terminate(first)
	s.terminate(second)

	response, err := s.admin.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: s.name, Count: 3}},
	})
	must(t, err)
	must(t, response.Errors[s.name])
	eventually(t, func() error {
		spans, err := s.kafka.Spans(t.Context(), s.name)
		if err == nil && len(spans) < 3 {
			return fmt.Errorf("the topic has %d partitions, want 3", len(spans))
		}
		return err
	})
	s.load(1)
	s.start()
	s.verify()
}

func TestStartFromATime(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.publish(timeline.Wrap(s.series(s.name+".skipped", s.name, "1")))
	from := time.Now().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(from))
	s.load(1)
	s.start("--start-from", from.Format(time.RFC3339))
	s.verify()
}
