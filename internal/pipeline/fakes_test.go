package pipeline

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/health"
	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/rules"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// seriesText makes a series whose sum is its id, by which the fakes know it. Phoenix refuses a negative one.
func seriesText(name, host string, id int) string {
	return fmt.Sprintf(
		`{"metricname":%q,"appid":"a","hostname":%q,"starttime":1758095682384,"metrics":{"1758095682384":%d}}`,
		name, host, id)
}

func chunkOf(partition int, offset int64, values ...string) kafkamsg.Chunk {
	chunk := kafkamsg.Chunk{Partition: partition, Next: offset}
	for _, value := range values {
		message := kafkamsg.Message{Partition: partition, Offset: chunk.Next, Key: "key", Value: value}
		chunk.Messages = append(chunk.Messages, message)
		chunk.Next++
		chunk.Bytes += len(value)
	}
	return chunk
}

// world is Kafka and Phoenix, as a pipeline sees them.
type world struct {
	chunks chan kafkamsg.Chunk
	board  *health.Board
	// attempt runs before each write, and may delay or fail it. onCommit runs with mu held.
	attempt  func() error
	onCommit func(next map[int]int64) error
	// transientLimit is the size of the largest message that the transient topic takes.
	transientLimit int

	mu sync.Mutex
	// written holds every id that has reached a table or the transient topic.
	// latest holds the last id for each name and host.
	written   map[int]bool
	latest    map[[2]string]int
	commits   []int
	letters   []deadletter.Letter
	committed map[int]int64
	paused    map[int]bool
}

// newWorld returns one that holds these chunks and no more.
func newWorld(chunks ...kafkamsg.Chunk) *world {
	w := &world{
		chunks:         make(chan kafkamsg.Chunk, len(chunks)),
		attempt:        func() error { return nil },
		onCommit:       func(map[int]int64) error { return nil },
		board:          health.NewBoard(zerolog.Nop(), nil),
		transientLimit: 1 << 20,
		written:        map[int]bool{},
		latest:         map[[2]string]int{},
		committed:      map[int]int64{},
		paused:         map[int]bool{},
	}
	for _, chunk := range chunks {
		w.chunks <- chunk
	}
	close(w.chunks)
	return w
}

func (w *world) config(t *testing.T) Config {
	site, err := rules.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return Config{
		Settings: Settings{
			Rules: site.Rules, Aggregates: timeline.Collector, TransientSink: ToPhoenix,
			Topic: "source", TransientTopic: "transient", DeadLetterTopic: "dlq",
			RecordTTL: time.Hour, TransientTTL: time.Hour, Connections: 3, CommitRows: 100,
		},
		Catalog:  catalogOn(catalog.NewMemoryTables()),
		Store:    w,
		Producer: w,
		Health: Health{
			Phoenix:       w.board.Register("phoenix"),
			DeadLetters:   w.board.Register("dead_letters"),
			TransientSink: w.board.Register("transient_sink"),
		},
		Log: zerolog.Nop(),
	}
}

// refusedRows is how Phoenix blames the data.
type refusedRows struct{}

func (refusedRows) Error() string { return "illegal data" }
func (refusedRows) Unwrap() error { return schema.ErrRowsRefused }

func (w *world) Chunks() <-chan kafkamsg.Chunk { return w.chunks }

func (w *world) CheckLease() {}

func (w *world) Pause(partition int)  { w.setPaused(partition, true) }
func (w *world) Resume(partition int) { w.setPaused(partition, false) }

func (w *world) setPaused(partition int, isPaused bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.paused[partition] = isPaused
}

func (w *world) CommitOffsets(next map[int]int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.onCommit(next); err != nil {
		return err
	}
	for partition, offset := range next {
		w.committed[partition] = offset
	}
	return nil
}

func (w *world) keep(series *timeline.Series) {
	w.written[int(series.Sum)] = true
	w.latest[[2]string{series.Name, series.Host}] = int(series.Sum)
}

func (w *world) WriteRecords(_ context.Context, rows []schema.Row) error {
	if err := w.attempt(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commits = append(w.commits, len(rows))
	for _, row := range rows {
		if row.Series.Sum < 0 {
			return refusedRows{}
		}
	}
	for _, row := range rows {
		w.keep(row.Series)
	}
	return nil
}

func (w *world) WriteTransient(ctx context.Context, rows []schema.Row) error {
	return w.WriteRecords(ctx, rows)
}

func (w *world) Produce(_ context.Context, topic string, messages []kafkamsg.Message) (tooLarge []int, _ error) {
	if err := w.attempt(); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i, message := range messages {
		switch {
		case topic == "dlq":
			w.letters = append(w.letters, deadletter.Parse(message))
		case len(message.Value) > w.transientLimit:
			tooLarge = append(tooLarge, i)
		default:
			all, _ := new(timeline.Decoder).Decode(nil, message.Value)
			w.keep(&all[0])
		}
	}
	return tooLarge, nil
}

func catalogOn(tables catalog.Tables) *catalog.Catalog {
	return catalog.New(catalog.Config{
		Tables:  tables,
		Limits:  catalog.Limits{Names: 1000},
		Accepts: func(string, string) bool { return true },
	})
}

// learn makes a series known to the catalog.
func learn(t *testing.T, known *catalog.Catalog, text string) {
	t.Helper()
	all, _ := new(timeline.Decoder).Decode(nil, timeline.Wrap(text))
	changes := known.Match([]catalog.Sighting{{Series: &all[0], Verdict: rules.Verdict{Accepted: true}}})
	if err := changes.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
}
