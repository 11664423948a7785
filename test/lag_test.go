//go:build integration

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/backlog"
	"ams-consumer/internal/stream"
	"ams-consumer/internal/timeline"
)

// lagPublishAt sends one record batch, with an empty message for each time.
func (s *scenario) lagPublishAt(partition int, compression kafka.Compression, times ...time.Time) {
	s.t.Helper()
	eventually(s.t, func() error {
		var records []kafka.Record
		for _, at := range times {
			records = append(records, kafka.Record{Time: at, Value: kafka.NewBytes([]byte(timeline.Wrap()))})
		}
		response, err := s.admin.Produce(s.t.Context(), &kafka.ProduceRequest{
			Topic:        s.name,
			Partition:    partition,
			RequiredAcks: kafka.RequireAll,
			Compression:  compression,
			Records:      kafka.NewRecordReader(records...),
		})
		if err != nil {
			return err
		}
		return response.Error
	})
}

func (s *scenario) lagCommit(partition int, offset int64) {
	s.t.Helper()
	eventually(s.t, func() error {
		return s.kafka.CommitOffset(s.t.Context(), s.name, s.name, partition, stream.CommittedOffset{Offset: offset})
	})
}

func (s *scenario) lagReport() backlog.Report {
	s.t.Helper()
	return decode[backlog.Report](s.t, s.succeed("lag", "--format", "json"))
}

func TestLagIsTheAgeOfTheMessageAtTheOffset(t *testing.T) {
	t.Parallel()
	now := time.Now()
	times := []time.Time{now.Add(-9 * time.Hour), now.Add(-2 * time.Hour), now.Add(-time.Hour)}
	s := newScenario(t, 2)
	for partition, compression := range []kafka.Compression{0, kafka.Gzip} {
		s.lagPublishAt(partition, compression, times...)
		s.lagCommit(partition, 1)
	}
	for _, p := range s.lagReport().Partitions {
		wantValue(t, fmt.Sprint("hours behind in partition ", p.Partition), int(p.Seconds/3600), 2)
	}

	stamped := newScenario(t, 1, "message.timestamp.type=LogAppendTime")
	stamped.lagPublishAt(0, kafka.Gzip, times...)
	stamped.lagCommit(0, 1)
	report := stamped.lagReport()
	wantValue(t, "hours behind by the broker's stamp", int(report.Seconds/3600), 0)
	wantValue(t, "lag_seconds_known by the broker's stamp", report.IsSecondsKnown, true)
}

func TestLagIsNeverZeroWhileMessagesWait(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.lagPublishAt(0, 0, time.Now().Add(50*time.Minute)) // Kafka 4 refuses a time that is over an hour ahead.
	s.lagPublishAt(1, 0, time.UnixMilli(-1))             // This is Kafka's "no time".
	s.lagCommit(0, 0)
	for _, p := range s.lagReport().Partitions {
		wantValue(t, fmt.Sprint("lag_seconds_known in partition ", p.Partition), p.IsSecondsKnown, false)
		wantValue(t, fmt.Sprint("lag_seconds > 0 in partition ", p.Partition), p.Seconds > 0, true)
	}
	limited := s.command("lag", "--max-lag", "1s")
	limited.wantExitStatus(t, 1)
	wantValue(t, "cells that say unknown", strings.Count(limited.stdout, "unknown"), 3)
	wantSubstring(t, "the error", limited.stderr, "unknown age")

	s.throughProxy().inject(outage)
	replica := s.launch()
	s.awaitMetric(replica, 2, "lag_seconds", `partition="0"`)
	s.awaitMetric(replica, 2, "lag_seconds", `partition="1"`)
}

func TestLagSaysThatAGroupIsUnknown(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	table := s.command("lag")
	table.wantExitStatus(t, 0)
	wantSubstring(t, "the warning", table.stderr, "group "+s.name+" is unknown")
	wantSubstring(t, "the table", table.stdout, "none")
	limited := s.command("lag", "--max-lag", "1h", "--format", "json")
	limited.wantExitStatus(t, 1)
	wantSubstring(t, "the JSON", limited.stdout, `"committed":null`)
	wantSubstring(t, "the JSON", limited.stdout, `"group_known":false`)
}

func TestLagWatchShowsTheRateAndTheTimeToCatchUp(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.load(1)
	s.lagCommit(0, 0)
	watch := s.binary.Command(t.Context(), "lag", "--watch", "--format", "json")
	output, err := watch.StdoutPipe()
	must(t, err)
	must(t, watch.Start())
	updates := json.NewDecoder(output)
	next := func() (report backlog.Report) {
		must(t, updates.Decode(&report))
		return report
	}
	wantValue(t, "the rate at the first look", next().Rate, nil)
	wantValue(t, "the rate of a stopped group", next().Rate, &backlog.Rate{})

	s.lagCommit(0, loadHosts/2)
	report := next()
	for report.Messages == loadHosts {
		report = next()
	}
	if report.Rate.CatchUpSeconds == nil {
		t.Fatalf("a shrinking backlog has no time to catch up: %+v", report.Rate)
	}
	if consumed := *report.Rate.CatchUpSeconds * report.Rate.Consumed; int(consumed+0.01) < loadHosts/2 {
		t.Errorf("only %v messages are consumed in the time to catch up, want %d", consumed, loadHosts/2)
	}
	must(t, watch.Process.Signal(os.Interrupt))
	must(t, watch.Wait())
}
