//go:build integration

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
	"ams-consumer/internal/timeline"
)

// java runs lines through Kafka's own client: see testdata/JavaClient.java.
func (s *scenario) java(lines ...string) {
	s.t.Helper()
	args := stack.Kafka.Java("-XX:TieredStopAtLevel=1", "testdata/JavaClient.java", stack.Kafka.Broker, s.name)
	cmd := localstack.Command(s.t.Context(), args[0], args[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n"))
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
}

// sends returns lines that make a producer send a round that verify will expect.
func (s *scenario) sends(producer string) (lines []string) {
	for message := range s.nextWorkload(1).Messages() {
		lines = append(lines, producer+" send "+message.Value)
	}
	return lines
}

func TestTransactionsCodecsAndEmptyMessages(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	aborted := "tx1 send " + timeline.Wrap(s.series(s.name+".aborted", s.name, "1"))
	compressed := slices.Concat(s.sends("gzip"), s.sends("snappy"), s.sends("lz4"))
	if !kafkaIsBefore("2.1") {
		compressed = append(compressed, s.sends("zstd")...)
	}
	s.java(slices.Concat(
		compressed,
		[]string{"none tombstone", "none send ", "none send  \t"},
		[]string{"tx1 begin", "tx2 begin", aborted},
		s.sends("tx2"),
		[]string{aborted, "tx1 abort", "tx1 begin"},
		s.sends("tx1"),
		[]string{"tx2 commit", "tx1 commit", "tx1 begin", aborted, "tx1 abort"}, // The log ends in a marker.
	)...)
	s.start()
	s.verify()
}

func TestCompactedTopic(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1,
		"cleanup.policy=compact", "segment.ms=100", "min.cleanable.dirty.ratio=0", "delete.retention.ms=0")
	superseded := "send " + timeline.Wrap(s.series(s.name+".superseded", s.name, "1"))
	// Kafka keeps a producer's last record batch even when compaction empties it.
	s.java(
		"tx1 begin", "tx1 "+superseded, "tx1 commit",
		"tx2 begin", "tx2 "+superseded, "tx2 abort",
		"gzip "+superseded, "none "+superseded, "none tombstone",
	)
	s.load(1)
	filler := []kafkamsg.Message{{Key: "filler", Value: timeline.Wrap()}}
	isSuperseded := func(m kafkamsg.Message) bool { return strings.Contains(m.Value, "superseded") }
	eventually(t, func() error {
		time.Sleep(500 * time.Millisecond) // The cleaner works on closed segments, and a write closes one.
		must(t, harness.Publish(t.Context(), s.kafka, s.name, slices.Values(filler)))
		if slices.ContainsFunc(s.messages(s.name), isSuperseded) {
			return fmt.Errorf("topic %s is not compacted yet", s.name)
		}
		return nil
	})
	s.start()
	s.verify()
}

func TestDeletedOffsetsAreCountedAndLogged(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	first := s.start()
	s.load(1)
	s.awaitDrained()
	s.terminate(first)
	s.publish(timeline.Wrap(), timeline.Wrap(), timeline.Wrap())
	s.load(1)
	s.java(fmt.Sprint("none delete-before ", loadHosts+3))
	replica := s.start()
	s.verify()
	if skipped := s.metric(replica, "skipped_offsets_total"); skipped != 3 {
		t.Errorf("skipped_offsets_total is %v, want 3", skipped)
	}
	s.wantLogged(replica.Log(), "Kafka deleted messages before they were read")
}

// configure leaves a topic with just this setting. Kafka changes one at a time only from 2.3 on.
func (s *scenario) configure(topic, name, value string) {
	s.t.Helper()
	response, err := s.admin.AlterConfigs(s.t.Context(), &kafka.AlterConfigsRequest{
		Resources: []kafka.AlterConfigRequestResource{{
			ResourceType: kafka.ResourceTypeTopic,
			ResourceName: topic,
			Configs:      []kafka.AlterConfigRequestConfig{{Name: name, Value: value}},
		}},
	})
	must(s.t, err)
	for _, err := range response.Errors {
		must(s.t, err)
	}
}

func TestUnwritableOutputTopicHoldsOffsets(t *testing.T) {
	t.Parallel()
	for suffix, c := range map[string]struct{ prefix, value, component string }{
		".dlq":       {"", "true", "dead_letters"},
		".transient": {"topology.", "1", "transient_sink"},
	} {
		t.Run(c.component, func(t *testing.T) {
			t.Parallel()
			s := newScenario(t, 1)
			replica := s.launch("--transient-sink", "kafka", "--no-create")
			s.publish(timeline.Wrap(s.series(c.prefix+s.name, s.name, c.value)))
			s.awaitUnready(replica, c.component+": topic "+s.name+suffix+" does not exist")
			s.load(1)
			if suffix == ".dlq" {
				s.createTopic(s.name+suffix, 1, "max.message.bytes=100")
				s.awaitUnready(replica, "raise its max.message.bytes")
			}
			if behind := s.behind(); behind != 1+loadHosts {
				t.Errorf("%d messages are uncommitted, want all %d", behind, 1+loadHosts)
			}
			s.succeed("setup", "--transient-sink", "kafka")
			s.configure(s.name+suffix, "max.message.bytes", "1000000")
			s.verifyRows()
			if got := len(s.messages(s.name + suffix)); got != 1 {
				t.Errorf("topic %s has %d messages, want 1", suffix, got)
			}
		})
	}
}

func TestCorruptBatchStallsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.load(1)
	segments, err := filepath.Glob(filepath.Join(stack.Dir, "Kafka*", "data", s.name+"-0", "*.log"))
	must(t, err)
	flipABit := func() {
		file, err := os.OpenFile(segments[0], os.O_RDWR, 0)
		must(t, err)
		defer file.Close()
		b := []byte{0}
		_, err = file.ReadAt(b, 500)
		must(t, err)
		_, err = file.WriteAt([]byte{b[0] ^ 1}, 500)
		must(t, err)
	}
	flipABit()
	replica := s.launch()
	s.awaitUnready(replica, "partition 0 is stalled at offset 0: the record batch is corrupt")
	s.load(1)
	s.awaitOnlyStalled(0)
	flipABit()
	s.verify()
	s.awaitReady(replica)
}

// awaitOnlyStalled waits, on a topic of two partitions, until all of this partition is uncommitted, and the other one
// has had messages and has committed them.
func (s *scenario) awaitOnlyStalled(partition int) {
	s.t.Helper()
	eventually(s.t, func() error {
		spans, err := s.kafka.Spans(s.t.Context(), s.name)
		if err != nil {
			return err
		}
		if spans[1-partition].End == 0 {
			return fmt.Errorf("partition %d has had no message", 1-partition)
		}
		if behind := s.behind(); behind != spans[partition].End {
			return fmt.Errorf("%d messages are uncommitted, want the %d of partition %d",
				behind, spans[partition].End, partition)
		}
		return nil
	})
}
