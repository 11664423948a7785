//go:build integration

package test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/testbed/harness"
)

// awaitAllBusy waits until each replica has finished a message.
func (s *scenario) awaitAllBusy(replicas ...*harness.Replica) {
	s.t.Helper()
	for _, replica := range replicas {
		s.awaitMetric(replica, 1, "messages_total")
	}
}

func TestScalingUpAndDown(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 3)
	stop := s.keepLoading()
	first := s.start()
	s.awaitAllBusy(first)
	second, third := s.start(), s.start()
	s.awaitAllBusy(second, third)
	s.terminate(first)
	s.terminate(third)
	s.awaitMetric(second, second.Metric("messages_total")+100, "messages_total")
	stop()
	s.verify()
}

func TestSpareReplicaIsReadyAndTakesOverAfterAKill(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	one, other := s.start(), s.start()
	stop := s.keepLoading()
	time.Sleep(3 * time.Second) // For the rebalance to settle.
	before := other.Metric("messages_total")
	time.Sleep(time.Second)
	if other.Metric("messages_total") > before {
		one, other = other, one
	}
	s.awaitReady(other)
	s.kill(one)
	stop()
	s.verify()
}

func TestPartitionsAdded(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.start()
	s.start()
	stop := s.keepLoading()
	response, err := s.admin.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{{Name: s.name, Count: 4}}})
	must(t, err)
	must(t, response.Errors[s.name])
	eventually(t, func() error {
		var lag struct{ Partitions []struct{ Committed int64 } }
		must(t, json.Unmarshal([]byte(s.succeed("lag", "--format", "json")), &lag))
		if len(lag.Partitions) < 4 || lag.Partitions[1].Committed+lag.Partitions[2].Committed+lag.Partitions[3].Committed == 0 {
			return fmt.Errorf("no new partition is consumed: %+v", lag)
		}
		return nil
	})
	stop()
	s.verify()
}

func TestTopicCreatedAfterTheStart(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 0)
	replica := s.launch()
	s.awaitUnready(replica, "topic "+s.name+" does not exist")
	s.createTopic(s.name, 2)
	s.load(2)
	s.verify()
	s.awaitReady(replica)
}
