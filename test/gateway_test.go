//go:build integration

package test

import (
	"bytes"
	"compress/gzip"
	byteorder "encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"

	"ams-consumer/internal/schema"
	"ams-consumer/internal/testbed/conformance"
	"ams-consumer/internal/timeline"
)

func TestGatewayIsFoundByAmbarisJavaSink(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.launch()
	g := s.startGateway("--gateway-advertise", "localhost")
	host, port, err := net.SplitHostPort(g.Address)
	must(t, err)
	start := s.epoch.UnixMilli()
	metric := s.name + ".sink"
	sink, err := stack.SinkCommand(t.Context(), "testdata/AmbariSink.java", host, port, metric, s.name, fmt.Sprint(start))
	must(t, err)
	output, err := sink.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// The sink was given an IP address, so it can have this name only from livenodes.
	wantSubstring(t, "the sink's output", string(output), "posted to localhost")

	s.awaitDrained()
	want := record{sum: 5.5, max: 4, min: 1.5, count: 2, points: fmt.Sprintf(`{"%d":1.5,"%d":4.0}`, start, start+1)}
	if got := s.records()[s.keyAtEpoch(metric, s.name)]; got != want {
		t.Errorf("the row is %+v, want %+v", got, want)
	}
}

func recordedBody(t *testing.T, name string) string {
	t.Helper()
	body, err := os.ReadFile(filepath.Join("../testdata/gateway", name))
	must(t, err)
	return string(body)
}

func gzipped(t *testing.T, text string) io.Reader {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := io.WriteString(writer, text)
	must(t, err)
	must(t, writer.Close())
	return &compressed
}

func TestGatewayGivesTheRowsOfInspect(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.launch()
	g := s.startGateway()
	routes := map[string]string{
		"hadoop-jvm.json":   metricsRoute,
		"hadoop-nan.json":   metricsRoute,
		"host-monitor.json": metricsRoute + "/",
	}
	plain := func(route, body string) *http.Request { return g.newPost(route, strings.NewReader(body)) }
	chunked := func(route, body string) *http.Request {
		request := plain(route, body)
		request.ContentLength = -1
		return request
	}
	compressed := func(route, body string) *http.Request {
		request := g.newPost(route, gzipped(t, body))
		request.Header.Set("Content-Encoding", "gzip")
		return request
	}
	startTime := regexp.MustCompile(`("starttime": ?)\d+`)
	inspect := []string{"inspect"}
	for i, encode := range []func(route, body string) *http.Request{plain, chunked, compressed} {
		// Each encoding gets a start time of its own in the scenario's minute, so that it has rows of its own.
		replacement := fmt.Sprint("${1}", s.epoch.UnixMilli()+int64(i))
		for name, route := range routes {
			body := startTime.ReplaceAllString(recordedBody(t, name), replacement)
			s.wantReply(g.send(encode(route, body)), http.StatusOK, replyLimit)
			inspect = append(inspect, privateFile(t, body))
		}
	}
	want, err := conformance.Parse(s.succeed(inspect...))
	must(t, err)
	want = slices.DeleteFunc(want, func(line conformance.Line) bool { return line["table"] != schema.RecordTable })
	if len(want) == 0 {
		t.Fatal("inspect gave no row")
	}

	s.awaitDrained()
	var got []conformance.Line
	query := fmt.Sprintf(`SELECT * FROM %s WHERE SERVER_TIME >= %d AND SERVER_TIME < %d`,
		schema.RecordTable, s.epoch.UnixMilli(), s.epoch.Add(time.Minute).UnixMilli())
	for _, r := range selectRows(t, query) {
		r["table"] = schema.RecordTable
		got = append(got, conformance.Line(r))
	}
	if diff := conformance.Diff(want, got); diff != "" {
		t.Errorf("%.3000s", diff)
	}
	mustHaveLength(t, "dead letters", s.letters(), 0)
	t.Logf("compared %d rows", len(want))
}

func TestGatewayPassesContainerMetricsOn(t *testing.T) {
	t.Parallel()
	const route = "/ws/v1/timeline/containermetrics"
	s := newScenario(t, 1)
	collector := newMockCollector(t)
	g := s.startGateway("--collector-url", collector.url)
	body := recordedBody(t, "hadoop-containermetrics.json")
	s.wantReply(g.send(g.newPost(route, strings.NewReader(body))), http.StatusOK, replyLimit)
	wantValue(t, "the collector's bodies", collector.bodies(route), []string{body})
	mustHaveLength(t, "messages", s.messages(s.name), 0)
}

func TestGatewayLeavesABadSeriesToTheDeadLetterTopic(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	s.launch()
	g := s.startGateway()
	bad := s.series(s.name+".bad", s.name, "true")
	g.deliver(timeline.Wrap(bad, s.series(s.name+".good", s.name, "7")))
	s.awaitDrained()
	letters := s.messages(s.name + ".dlq")
	mustHaveLength(t, "dead letters", letters, 1)
	wantSubstring(t, "the dead letter", letters[0].Value, bad)
	wantValue(t, "the good series' sum", s.records()[s.keyAtEpoch(s.name+".good", s.name)].sum, 7)
}

func TestGatewayPublishesAMessageForEachHostInOrder(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 3)
	g := s.startGateway()
	want := map[string][]string{}
	for round := range 3 {
		var firsts, seconds []string
		for i := range 8 {
			host := fmt.Sprint("node", i)
			first := s.series("first", host, fmt.Sprint(round))
			second := s.series("second", host, fmt.Sprint(round))
			firsts = append(firsts, first)
			seconds = append(seconds, second)
			want[host] = append(want[host], timeline.Wrap(first, second))
		}
		g.deliver(timeline.Wrap(slices.Concat(firsts, seconds)...))
	}
	got := map[string][]string{}
	for _, message := range s.messages(s.name) {
		got[message.Key] = append(got[message.Key], message.Value)
		partition := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: []byte(message.Key)}, 0, 1, 2)
		wantValue(t, "the partition of "+message.Key, message.Partition, partition)
	}
	wantValue(t, "the messages by key", got, want)
}

func TestGatewaySplitsABodyThatIsTooLargeForTheTopic(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1, "max.message.bytes=2000")
	g := s.startGateway()
	w := s.nextWorkload(1)
	w.Hosts = 2
	w.Names = 200
	var all []string
	want := map[string][]string{}
	for series := range w.Series() {
		all = append(all, series.JSON())
		want[series.Host] = append(want[series.Host], series.JSON())
	}
	g.deliver(timeline.Wrap(all...))

	messages := s.messages(s.name)
	if len(messages) <= w.Hosts {
		t.Errorf("%d hosts have %d messages, so none was split", w.Hosts, len(messages))
	}
	got := map[string][]string{}
	for _, message := range messages {
		for _, series := range decode[map[string][]json.RawMessage](t, message.Value)["metrics"] {
			got[message.Key] = append(got[message.Key], string(series))
		}
	}
	wantValue(t, "the series by key", got, want)
}

func TestGatewayRequestsShareSnappyRecordBatches(t *testing.T) {
	t.Parallel()
	const producers, rounds = 40, 5
	s := newScenario(t, 1)
	g := s.startGateway()
	var want []string
	for i := range producers * rounds {
		want = append(want, s.body(i))
	}
	var posting sync.WaitGroup
	for bodies := range slices.Chunk(want, rounds) {
		posting.Go(func() {
			for _, body := range bodies {
				g.deliver(body)
			}
		})
	}
	posting.Wait()
	got := s.bodiesInTopic()
	slices.Sort(got)
	slices.Sort(want)
	wantValue(t, "the messages", got, want)

	codecs := s.recordBatchCodecs()
	t.Logf("%d requests took %d record batches", len(want), len(codecs))
	if len(codecs) >= len(want) {
		t.Errorf("%d requests took %d record batches, want fewer", len(want), len(codecs))
	}
	wantValue(t, "the codecs", slices.Compact(codecs), []kafka.Compression{kafka.Snappy})
}

// recordBatchCodecs returns the codec of each record batch in the broker's own file of partition 0.
func (s *scenario) recordBatchCodecs() (codecs []kafka.Compression) {
	s.t.Helper()
	// These are places in the header of a record batch. Its length counts the bytes that follow the length.
	const lengthStart, lengthEnd, attributesStart, codecMask = 8, 12, 21, 0b111
	segments, err := filepath.Glob(filepath.Join(stack.Dir, "Kafka*", "data", s.name+"-0", "*.log"))
	must(s.t, err)
	mustHaveLength(s.t, "segments", segments, 1)
	segment, err := os.ReadFile(segments[0])
	must(s.t, err)
	for len(segment) > 0 {
		attributes := byteorder.BigEndian.Uint16(segment[attributesStart:])
		codecs = append(codecs, kafka.Compression(attributes&codecMask))
		segment = segment[lengthEnd+byteorder.BigEndian.Uint32(segment[lengthStart:]):]
	}
	return codecs
}
