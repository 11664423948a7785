package harness

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/timeline"
)

// Workload is what Hadoop's sinks send: each host reports every name once a round, with six points. The same fields
// always give the same series.
type Workload struct {
	Rounds, Hosts, Names int
	// SeriesPerMessage divides a host's report.
	SeriesPerMessage int
	// NamePrefix and HostTag keep the rows of two workloads apart.
	NamePrefix, HostTag string
	// Start is the time of the first round, and Step the time between rounds.
	Start time.Time
	Step  time.Duration
}

// App is that of every series of a Workload.
const App = "hbase"

// Standard returns the workload of the benchmark: 20,000 series a round, in rounds a minute apart that end now.
func Standard(rounds int, hostTag string) Workload {
	return Workload{
		Rounds:           rounds,
		Hosts:            40,
		Names:            500,
		SeriesPerMessage: 500,
		NamePrefix:       "regionserver.Server.operation",
		HostTag:          hostTag,
		Start:            time.Now().Add(-time.Duration(rounds) * time.Minute),
		Step:             time.Minute,
	}
}

// Rows returns the number of series.
func (w Workload) Rows() int { return w.Rounds * w.Hosts * w.Names }

// Series is one series of a Workload. Its points are ten seconds apart.
type Series struct {
	Name, Host string
	Start      int64
	Values     [6]float64
}

// Time returns the time of point i.
func (s Series) Time(i int) int64 { return s.Start + int64(i)*10_000 }

// Series yields the series in the order of their messages.
func (w Workload) Series() iter.Seq[Series] {
	return func(yield func(Series) bool) {
		random := rand.New(rand.NewPCG(1, uint64(w.Start.UnixMilli())))
		for row := range w.Rows() {
			round := row / w.Names / w.Hosts
			host := row / w.Names % w.Hosts
			name := row % w.Names
			series := Series{
				Name:  fmt.Sprintf("%s%d_num_ops", w.NamePrefix, name),
				Host:  fmt.Sprintf("node%d%s.example.test", host, w.HostTag),
				Start: w.Start.Add(time.Duration(round) * w.Step).UnixMilli(),
			}
			for i := range series.Values {
				largeCounter := float64(random.Int64N(1e10))
				smallCount := float64(random.IntN(100))
				fraction := random.Float64() * 100
				kinds := [...]float64{largeCounter, smallCount, fraction}
				series.Values[i] = kinds[name%len(kinds)]
			}
			if !yield(series) {
				return
			}
		}
	}
}

// JSON returns the series as a Hadoop sink writes it.
func (s Series) JSON() string {
	text := []byte(`{"timestamp":0,"type":"GAUGE","metadata":{},`)
	text = fmt.Appendf(text, `"metricname":%q,"appid":%q,"hostname":%q,`, s.Name, App, s.Host)
	text = fmt.Appendf(text, `"starttime":%d,"metrics":{`, s.Start)
	for i, value := range s.Values {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, '"')
		text = strconv.AppendInt(text, s.Time(i), 10)
		text = append(text, `":`...)
		text = strconv.AppendFloat(text, value, 'f', -1, 64)
		if value == float64(int64(value)) {
			text = append(text, ".0"...)
		}
	}
	return string(text) + "}}"
}

// Messages yields the messages, keyed by host.
func (w Workload) Messages() iter.Seq[kafkamsg.Message] {
	return func(yield func(kafkamsg.Message) bool) {
		var pending []string
		count := 0
		for series := range w.Series() {
			pending = append(pending, series.JSON())
			count++
			endsReport := count%w.Names == 0
			if len(pending) == w.SeriesPerMessage || endsReport {
				if !yield(kafkamsg.Message{Key: series.Host, Value: timeline.Wrap(pending...)}) {
					return
				}
				pending = pending[:0]
			}
		}
	}
}
