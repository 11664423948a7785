//go:build integration

package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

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
	second := s.start()
	third := s.start()
	s.awaitAllBusy(second, third)
	s.terminate(first)
	s.terminate(third)
	s.awaitMetric(second, s.metric(second, "messages_total")+100, "messages_total")
	stop()
	s.verify()
}

// loggedAssignment is what a replica logs when it joins a generation of the group.
type loggedAssignment struct {
	Generation int
	Partitions []int
}

// latestAssignment returns the replica's last "consuming" line. Its generation is 0 if there is none yet.
func (s *scenario) latestAssignment(replica *harness.Replica) loggedAssignment {
	s.t.Helper()
	var latest loggedAssignment
	for line := range strings.Lines(replica.Log()) {
		isComplete := strings.HasSuffix(line, "\n")
		if isComplete && strings.Contains(line, `"consuming"`) {
			latest = decode[loggedAssignment](s.t, line)
		}
	}
	return latest
}

// awaitActiveAndSpare waits until two replicas are in the same generation. It returns first the one with a partition.
func (s *scenario) awaitActiveAndSpare(first, second *harness.Replica) (active, spare *harness.Replica) {
	s.t.Helper()
	var ofFirst loggedAssignment
	eventually(s.t, func() error {
		ofFirst = s.latestAssignment(first)
		if ofFirst.Generation == 0 {
			return errors.New("the first replica has not joined the group")
		}
		if ofSecond := s.latestAssignment(second); ofSecond.Generation != ofFirst.Generation {
			return fmt.Errorf("the replicas are in generations %d and %d", ofFirst.Generation, ofSecond.Generation)
		}
		return nil
	})
	if len(ofFirst.Partitions) > 0 {
		return first, second
	}
	return second, first
}

func TestSpareReplicaIsReadyAndTakesOverAfterAKill(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	active, spare := s.awaitActiveAndSpare(s.start(), s.start())
	stop := s.keepLoading()
	s.awaitMetric(active, 5*loadHosts, "messages_total")
	s.awaitReady(spare)
	wantValue(t, "the active replica's partitions", s.latestAssignment(active).Partitions, []int{0})
	mustHaveLength(t, "partitions on the spare", s.latestAssignment(spare).Partitions, 0)
	wantValue(t, "the spare's messages_total", s.metric(spare, "messages_total"), 0)

	s.kill(active)
	s.awaitAllBusy(spare)
	wantValue(t, "the spare's partitions after the kill", s.latestAssignment(spare).Partitions, []int{0})
	stop()
	s.verify()
}

func TestPartitionsAdded(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.start()
	s.start()
	stop := s.keepLoading()
	response, err := s.admin.CreatePartitions(t.Context(), &kafka.CreatePartitionsRequest{
		Topics: []kafka.TopicPartitionsConfig{{Name: s.name, Count: 4}},
	})
	must(t, err)
	must(t, response.Errors[s.name])
	eventually(t, func() error {
		var lag struct{ Partitions []struct{ Committed int64 } }
		must(t, json.Unmarshal([]byte(s.succeed("lag", "--format", "json")), &lag))
		if len(lag.Partitions) < 4 {
			return fmt.Errorf("lag shows %d partitions, want 4", len(lag.Partitions))
		}
		if lag.Partitions[1].Committed+lag.Partitions[2].Committed+lag.Partitions[3].Committed == 0 {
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
