//go:build integration

package test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/timeline"
)

const roomyTopic = "max.message.bytes=50000000"

func (s *scenario) seriesWithPoints(metric string, count int) string {
	points := make([]string, count)
	for i := range points {
		points[i] = fmt.Sprintf(`"%d":1`, s.epoch.UnixMilli()+int64(i))
	}
	return fmt.Sprintf(`{"metricname":%q,"appid":"shop","hostname":%q,"metrics":{%s}}`, metric, s.name, strings.Join(points, ","))
}

// publishBatch sends one compressed batch to partition 0.
func (s *scenario) publishBatch(values ...string) {
	s.t.Helper()
	var records []kafka.Record
	for _, value := range values {
		records = append(records, kafka.Record{Key: kafka.NewBytes([]byte("key")), Value: kafka.NewBytes([]byte(value))})
	}
	response, err := s.admin.Produce(s.t.Context(), &kafka.ProduceRequest{
		Topic: s.name, RequiredAcks: kafka.RequireAll, Compression: kafka.Zstd, Records: kafka.NewRecordReader(records...),
	})
	must(s.t, err)
	must(s.t, response.Error)
}

func padded(message string, size int) string { return message + strings.Repeat(" ", size-len(message)) }

func wantPeakBelow(t *testing.T, replica *harness.Replica, mib float64) {
	t.Helper()
	peak, err := harness.PeakMiB(replica.PID())
	must(t, err)
	if t.Logf("peak memory: %.0f MiB", peak); peak >= mib {
		t.Errorf("want less than %.0f MiB", mib)
	}
}

func TestInputPastALimitIsDeadLetteredByName(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1, roomyTopic)
	const limit = timeline.MaxMessageBytes
	good := func(name string) string { return s.series(s.name+"."+name, s.name, "1") }
	s.publishBatch(padded(timeline.Wrap(good("largest")), limit))
	s.publishBatch(padded(timeline.Wrap(good("too_large")), limit+1))
	s.publishBatch(padded(timeline.Wrap(good("far_too_large")), 120<<20))
	s.publishBatch(timeline.Wrap(s.seriesWithPoints(s.name+".longest", 100_000), s.seriesWithPoints(s.name+".too_long", 100_001)))
	s.publishBatch(`{"metrics":[` + strings.Repeat("[", limit-20))
	s.publishBatch(`{"metrics":[` + strings.Repeat("0,", limit/2-20) + `0]}`)
	s.publishBatch(timeline.Wrap(good("last")))
	replica := s.start()
	s.awaitDrained()
	wantPeakBelow(t, replica, 512)

	counts := map[string]int{}
	for key, row := range s.records() {
		counts[strings.TrimPrefix(key.metric, s.name+".")] = row.count
	}
	if diff := cmp.Diff(map[string]int{"largest": 1, "longest": 100_000, "last": 1}, counts); diff != "" {
		t.Error(diff)
	}
	// Each is too large for the dead-letter topic too, so it holds the start and says where the rest is.
	want := map[int64]string{1: "32 MiB", 2: "32 MiB", 3: "100001 points", 4: "nesting depth", 5: "100000 bad series"}
	letters := s.letters()
	for _, l := range letters {
		if l.Reason != timeline.TooLarge || !strings.Contains(l.Detail, want[l.Offset]) || !strings.HasPrefix(l.Value, `{"metrics":[`) || l.FullSize <= len(l.Value) {
			t.Errorf("offset %d: got %s, with %d of %d bytes; want too_large and %q", l.Offset, &l.Refusal, len(l.Value), l.FullSize, want[l.Offset])
		}
	}
	if len(letters) != len(want) {
		t.Errorf("got %d letters, want %d", len(letters), len(want))
	}
}

func TestBatchPastTheCapStallsOnlyItsPartition(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2, roomyTopic)
	var messages []string
	for message := range s.nextWorkload(1).Messages() {
		messages = append(messages, padded(message.Value, 11<<20))
	}
	s.publishBatch(messages...)
	s.load(1)
	replica := s.launch()
	s.awaitUnready(replica, "raise --kafka-max-batch-bytes")
	s.awaitOnlyStalled(0)
	wantPeakBelow(t, replica, 200)
	s.terminate(replica)

	replica = s.start("--kafka-max-batch-bytes", "140MiB")
	s.verify()
	wantPeakBelow(t, replica, 512)
}

func TestMemoryIsFlatThroughAnOutage(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 24)
	p, replica := s.behindProxy(stack.QueryServer.URL)
	p.inject(outage)
	must(t, harness.Publish(t.Context(), s.kafka, s.name, harness.Standard(40, s.name).Messages())) // 250 MB.
	s.awaitMetric(replica, 40*40, "lag_messages")
	time.Sleep(3 * time.Second)
	wantPeakBelow(t, replica, 150)
}

// It counts the names of all the tests, so it runs alone.
func TestNamesPastTheLimitAreDeadLetteredAndCanBeReplayed(t *testing.T) {
	s := newScenario(t, 1)
	known := int(selectRows(t, `SELECT COUNT(*) AS N FROM METRICS_METADATA_UUID`)[0].number("N"))
	replica := s.start("--max-names", fmt.Sprint(known+loadNames))
	s.load(1)
	s.publish(timeline.Wrap(s.series(s.name+".one_too_many", s.name, "1")))
	s.load(1)
	s.verifyRows()
	if letters := s.letters(); len(letters) != 1 || letters[0].Reason != timeline.TooManyNames || !strings.Contains(letters[0].Detail, "--max-names") {
		t.Fatalf("got %+v", letters)
	}
	if hosts := selectRows(t, `SELECT * FROM HOSTED_APPS_METADATA_UUID WHERE HOSTNAME = ?`, s.name); len(hosts) > 0 {
		t.Errorf("the refused series left a trace: %v", hosts)
	}

	s.terminate(replica)
	s.start()
	s.succeed("dlq", "replay")
	s.awaitDrained()
	if s.records()[recordKey{s.name + ".one_too_many", s.name, s.epoch.UnixMilli()}].count != 1 {
		t.Error("the replayed series is not stored")
	}
}
