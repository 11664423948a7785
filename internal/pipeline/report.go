package pipeline

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/health"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/timeline"
)

// The collector's rollups never go back to a window that is older than this.
const rollupWindow = 90 * time.Second

// reporter counts finished batches, and warns of what in them needs a person.
type reporter struct {
	recordTTL, transientTTL time.Duration

	messages, expired, late, skipped prometheus.Counter
	series, deadLetters              *prometheus.CounterVec
	freshness                        prometheus.Histogram

	letterLog, expiredLog, labelLog zerolog.Logger
}

func newReporter(config Config) *reporter {
	with := promauto.With(config.Registry)
	options := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: "ams_consumer_" + name, Help: help}
	}
	r := &reporter{
		recordTTL: config.RecordTTL, transientTTL: config.TransientTTL,
		messages:    with.NewCounter(options("messages_total", "Kafka messages dealt with.")),
		series:      with.NewCounterVec(options("series_total", "Series dealt with, by outcome."), []string{"outcome"}),
		deadLetters: with.NewCounterVec(options("dead_letters_total", "Series and messages sent to the dead-letter topic."), []string{"reason"}),
		expired:     with.NewCounter(options("expired_rows_total", "Rows committed when already older than the TTL, which no query sees.")),
		late:        with.NewCounter(options("late_rows_total", "Rows committed too late for the collector's rollups.")),
		skipped:     with.NewCounter(options("skipped_offsets_total", "Offsets that Kafka deleted before they were read.")),
		freshness: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "ams_consumer_freshness_seconds",
			Help:    "Time from a message's Kafka time to its Phoenix commit.",
			Buckets: []float64{.1, .25, .5, .75, 1, 1.5, 2, 5, 10, 30, 60, 90, 300, 1800},
		}),
		letterLog: health.Sampled(config.Log), expiredLog: health.Sampled(config.Log), labelLog: health.Sampled(config.Log),
	}
	r.countOutcomes(&batch{}, 0)
	for _, reason := range timeline.Reasons {
		r.deadLetters.WithLabelValues(string(reason))
	}
	return r
}

func (r *reporter) countOutcomes(b *batch, deadLetters int) {
	for outcome, count := range map[string]int{
		"stored": len(b.records), "transient": len(b.transient), "filtered": b.filtered, "empty": b.empty, "dead_letter": deadLetters,
	} {
		r.series.WithLabelValues(outcome).Add(float64(count))
	}
}

func (r *reporter) finished(b *batch, letters []deadletter.Letter, storedTransient []schema.Row) {
	now := time.Now()
	r.countOutcomes(b, len(letters))
	r.skipped.Add(float64(b.skipped))
	for _, m := range b.messages {
		if !m.Time.IsZero() {
			r.freshness.Observe(max(now.Sub(m.Time), 0).Seconds())
		}
	}
	for _, letter := range letters {
		r.deadLetters.WithLabelValues(string(letter.Reason)).Inc()
		r.letterLog.Warn().Str("reason", string(letter.Reason)).Str("detail", letter.Detail).
			Int("partition", letter.Partition).Int64("offset", letter.Offset).Msg("dead letter")
	}
	r.late.Add(float64(countBefore(b.records, now.Add(-rollupWindow))))
	if expired := countBefore(b.records, now.Add(-r.recordTTL)) + countBefore(storedTransient, now.Add(-r.transientTTL)); expired > 0 {
		r.expired.Add(float64(expired))
		r.expiredLog.Warn().Int("rows", expired).Msg("rows are older than the TTL, so no query will see them")
	}
	for i := range b.series {
		if series := &b.series[i]; series.UnfitLabel && series.Refusal == nil {
			r.labelLog.Warn().Str("metric", timeline.Excerpt(series.Name)).
				Msg("units or type left out: CHAR(20) holds at most 20 ASCII characters")
			break
		}
	}
	r.messages.Add(float64(len(b.messages)))
}

func countBefore(rows []schema.Row, cutoff time.Time) (count int) {
	millis := cutoff.UnixMilli()
	for _, row := range rows {
		if row.Series.Start < millis {
			count++
		}
	}
	return count
}
