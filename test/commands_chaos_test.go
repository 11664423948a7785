//go:build integration && chaos

package test

import (
	"errors"
	"sync"
	"testing"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/testbed/localstack"
	"ams-consumer/internal/timeline"
)

func TestCommandsOutlastAChangeOfLeader(t *testing.T) {
	t.Parallel()
	brokers, addresses := startThreeBrokers(t)
	s := newScenarioOn(t, addresses, 0)
	s.awaitBrokers(len(brokers))
	s.createTopic(s.name, 1)
	s.dlqFill(6)
	s.succeed("dlq", "list")
	s.awaitInSync(len(brokers))
	metadata, err := s.admin.Metadata(t.Context(), &kafka.MetadataRequest{Topics: []string{s.name}})
	must(t, err)
	brokers[metadata.Topics[0].Partitions[0].Leader.ID-1].Kill()

	// Until the dead leader's session ends, the other brokers still name it.
	commands := [][]string{
		{"publish", "--now", "../examples/five-points.json"},
		{"dlq", "replay"},
		{"offsets", "reset", "--to", "earliest"},
	}
	var running sync.WaitGroup
	for _, args := range commands {
		running.Go(func() {
			output, err := s.binary.Command(t.Context(), args...).CombinedOutput()
			t.Logf("%v:\n%s", args, output)
			if err != nil {
				t.Errorf("%v: %v", args, err)
			}
		})
	}
	running.Wait()
	wantValue(t, "messages in the topic", s.behind(), 7)
	s.succeed("dlq", "list", "--require-empty")
}

func TestAJavaMemberIsNamedAsAnotherProgram(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	args := stack.Kafka.Java("-XX:TieredStopAtLevel=1", "testdata/JavaMember.java", stack.Kafka.Broker, s.name, s.name)
	java := localstack.Command(t.Context(), args[0], args[1:]...)
	must(t, java.Start())
	t.Cleanup(func() { _ = java.Wait() }) // The end of the test kills it.
	eventually(t, func() error {
		lags, err := s.kafka.Lags(t.Context(), s.name, s.name)
		if err == nil && lags[0].Owner == "" {
			return errors.New("the Java member has no partition")
		}
		return err
	})
	lag := s.command("lag")
	lag.wantExitStatus(t, 0)
	wantSubstring(t, "the table", lag.stdout, "billing/127.0.0.1")
	wantSubstring(t, "the warning", lag.stderr, "another program, billing/127.0.0.1")
	refused := s.command("offsets", "reset", "--to", "latest")
	refused.wantExitStatus(t, 1)
	wantSubstring(t, "the refusal", refused.stderr, "another program, billing/127.0.0.1")

	// The replica's poll must work too, and export the lag that no replica is working off.
	replica := s.launch()
	s.publish(timeline.Wrap())
	s.awaitMetric(replica, 0, "lag_messages", `partition="0"`)
	s.awaitMetric(replica, 0, "lag_messages", `partition="1"`)
}

func TestLagLooksPastMarkersAndAbortedRecords(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	send := "tx1 send " + timeline.Wrap()
	s.java("tx1 begin", send, "tx1 abort", "tx1 begin", send, "tx1 commit")
	const committedMessage, lastMarker = 2, 3
	eventually(t, func() error {
		if s.behind() <= lastMarker {
			return errors.New("the last marker is not written")
		}
		return nil
	})
	messages := s.messages(s.name)
	mustHaveLength(t, "messages", messages, 1)
	for offset := range int64(committedMessage + 1) {
		s.lagCommit(0, offset)
		lags, err := s.kafka.Lags(t.Context(), s.name, s.name)
		must(t, err)
		wantValue(t, "the time of the oldest message", lags[0].Oldest, messages[0].Time)
	}
	s.lagCommit(0, lastMarker)
	wantValue(t, "lag_seconds_known with only a marker left", s.lagReport().IsSecondsKnown, true)
}
