//go:build integration && chaos

package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/testbed/localstack"
)

// failoverTime allows for Kafka to notice the loss, a member's session to end, and a few requests to time out.
const failoverTime = 90 * time.Second

// startThreeBrokers starts a cluster that outlives the loss of one, and also returns its addresses as a comma list.
func startThreeBrokers(t *testing.T) ([]*localstack.Kafka, string) {
	t.Helper()
	brokers, err := stack.StartKafkaCluster(t.Context(), 3, localstack.KafkaOptions{
		Version:    *kafkaVersion,
		JavaFlags:  []string{"-XX:TieredStopAtLevel=1"},
		Properties: map[string]string{"default.replication.factor": "3", "min.insync.replicas": "2"},
	})
	must(t, err)
	var addresses []string
	for _, broker := range brokers {
		t.Cleanup(broker.Kill)
		addresses = append(addresses, broker.Broker)
	}
	return brokers, strings.Join(addresses, ",")
}

// awaitBrokers waits until count brokers have joined the cluster, so that a new topic is spread over them all.
func (s *scenario) awaitBrokers(count int) {
	s.t.Helper()
	eventually(s.t, func() error {
		metadata, err := s.admin.Metadata(s.t.Context(), &kafka.MetadataRequest{})
		if err == nil && len(metadata.Brokers) < count {
			return fmt.Errorf("%d brokers have joined the cluster, want %d", len(metadata.Brokers), count)
		}
		return err
	})
}

// The work must go on while a broker is away, whether it led partitions, coordinated the group or came first in
// --kafka-brokers.
func TestOneOfThreeBrokersLost(t *testing.T) {
	brokers, addresses := startThreeBrokers(t)
	s := newScenarioOn(t, addresses, 6)
	s.start()
	s.start()

	restart := func(server *localstack.Server) { must(t, server.Start(t.Context())) }
	faults := []struct {
		name         string
		broker       func() int
		strike, heal func(*localstack.Server)
	}{
		{"freeze the first broker", func() int { return 1 }, (*localstack.Server).Freeze, (*localstack.Server).Thaw},
		{"kill the coordinator", s.coordinator, (*localstack.Server).Kill, restart},
		{"freeze the coordinator", s.coordinator, (*localstack.Server).Freeze, (*localstack.Server).Thaw},
		{"stop the coordinator", s.coordinator, (*localstack.Server).Stop, restart},
	}
	for _, fault := range faults {
		s.awaitInSync(len(brokers))
		stop := s.keepLoading()
		s.awaitMetric(s.replicas[0], s.metric(s.replicas[0], "messages_total")+50, "messages_total")
		server := brokers[fault.broker()-1].Server
		fault.strike(server)
		struck := time.Now()

		s.terminate(s.replicas[0]) // The group must be able to re-form, and a new process to find it.
		s.start()
		stop()
		s.load(5)
		s.awaitDrained()
		for _, replica := range s.replicas {
			s.awaitReady(replica)
		}
		took := time.Since(struck).Round(time.Second)
		t.Logf("%s: caught up after %s", fault.name, took)
		if took > failoverTime {
			t.Fatalf("%s: catching up took %s, want at most %s", fault.name, took, failoverTime)
		}
		fault.heal(server)
	}
	s.verify()
}

// coordinator returns the id of the broker that coordinates the scenario's group.
func (s *scenario) coordinator() (id int) {
	s.t.Helper()
	eventually(s.t, func() error {
		found, err := s.admin.FindCoordinator(s.t.Context(), &kafka.FindCoordinatorRequest{Key: s.name})
		if err != nil {
			return err
		}
		id = found.Coordinator.NodeID
		return found.Error
	})
	return id
}

// awaitInSync waits until each partition of the topic and of the groups' offsets has this many current copies.
func (s *scenario) awaitInSync(copies int) {
	s.t.Helper()
	eventually(s.t, func() error {
		metadata, err := s.admin.Metadata(s.t.Context(), &kafka.MetadataRequest{})
		if err != nil {
			return err
		}
		for _, topic := range metadata.Topics {
			for _, partition := range topic.Partitions {
				if len(partition.Isr) < copies {
					return fmt.Errorf("%s, partition %d has %d copies in sync",
						topic.Name, partition.ID, len(partition.Isr))
				}
			}
		}
		return nil
	})
}
