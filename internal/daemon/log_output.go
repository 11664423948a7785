package daemon

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// maxLogWait is how long a line may hold up the task that logs it.
const maxLogWait = 250 * time.Millisecond

// logOutput keeps the reader of the log from stopping the service. While a line is overdue, as on a full pipe, later
// ones are dropped and counted.
type logOutput struct {
	out     io.Writer
	writing sync.Mutex
	overdue atomic.Int64
	dropped prometheus.Counter
}

func newLogOutput(out io.Writer, registry prometheus.Registerer) *logOutput {
	return &logOutput{out: out, dropped: promauto.With(registry).NewCounter(prometheus.CounterOpts{
		Name: "ams_consumer_log_lines_dropped_total",
		Help: "Lines of the log that were lost because standard error was full or closed.",
	})}
}

// Write never fails, because the logger would report that to the same place.
func (o *logOutput) Write(line []byte) (int, error) {
	if o.overdue.Load() > 0 {
		o.dropped.Inc()
		return len(line), nil
	}
	written := make(chan struct{})
	go o.write(bytes.Clone(line), written)
	select {
	case <-written:
	case <-time.After(maxLogWait):
		o.overdue.Add(1)
		go func() {
			<-written
			o.overdue.Add(-1)
		}()
	}
	return len(line), nil
}

func (o *logOutput) write(line []byte, written chan<- struct{}) {
	defer close(written)
	o.writing.Lock()
	defer o.writing.Unlock()
	if _, err := o.out.Write(line); err != nil {
		o.dropped.Inc()
	}
}
