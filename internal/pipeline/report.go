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
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: "ams_consumer_" + name, Help: help})
	}
	counterBy := func(label, name, help string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: "ams_consumer_" + name, Help: help}, []string{label})
	}
	r := &reporter{
		recordTTL:    config.RecordTTL,
		transientTTL: config.TransientTTL,

		messages:    counter("messages_total", "Kafka messages dealt with."),
		series:      counterBy("outcome", "series_total", "Series dealt with, by outcome."),
		deadLetters: counterBy("reason", "dead_letters_total", "Series and messages sent to the dead-letter topic."),
		expired: counter("expired_rows_total",
			"Rows committed when already older than the TTL, which no query sees."),
		late:    counter("late_rows_total", "Rows committed too late for the collector's rollups."),
		skipped: counter("skipped_offsets_total", "Offsets that Kafka deleted before they were read."),
		freshness: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "ams_consumer_freshness_seconds",
			Help:    "Time from a message's Kafka time to its Phoenix commit.",
			Buckets: []float64{.1, .25, .5, .75, 1, 1.5, 2, 5, 10, 30, 60, 90, 300, 1800},
		}),

		letterLog:  health.Sampled(config.Log),
		expiredLog: health.Sampled(config.Log),
		labelLog:   health.Sampled(config.Log),
	}
	// Every label value is exported from the start, so that its first increase shows.
	r.countOutcomes(&batch{}, 0)
	for _, reason := range timeline.Reasons {
		r.deadLetters.WithLabelValues(string(reason))
	}
	return r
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
	r.reportLetters(letters)
	r.late.Add(float64(len(b.late)))
	r.reportExpired(b.records, storedTransient, now)
	r.reportUnfitLabel(b)
	// This comes last, so that whoever sees a message counted sees its series counted too.
	r.messages.Add(float64(len(b.messages)))
}

func (r *reporter) countOutcomes(b *batch, deadLetters int) {
	r.series.WithLabelValues("stored").Add(float64(len(b.records)))
	r.series.WithLabelValues("transient").Add(float64(len(b.transient)))
	r.series.WithLabelValues("filtered").Add(float64(b.filtered))
	r.series.WithLabelValues("empty").Add(float64(b.empty))
	r.series.WithLabelValues("dead_letter").Add(float64(deadLetters))
}

func (r *reporter) reportLetters(letters []deadletter.Letter) {
	for _, letter := range letters {
		r.deadLetters.WithLabelValues(string(letter.Reason)).Inc()
		r.letterLog.Warn().Str("reason", string(letter.Reason)).Str("detail", letter.Detail).
			Int("partition", letter.Partition).Int64("offset", letter.Offset).Msg("dead letter")
	}
}

func (r *reporter) reportExpired(records, transient []schema.Row, now time.Time) {
	expired := countBefore(records, now.Add(-r.recordTTL)) + countBefore(transient, now.Add(-r.transientTTL))
	if expired > 0 {
		r.expired.Add(float64(expired))
		r.expiredLog.Warn().Int("rows", expired).Msg("rows are older than the TTL, so no query will see them")
	}
}

func (r *reporter) reportUnfitLabel(b *batch) {
	for i := range b.series {
		if series := &b.series[i]; series.UnfitLabel && series.Refusal == nil {
			r.labelLog.Warn().Str("metric", timeline.Excerpt(series.Name)).
				Msg("units or type left out: CHAR(20) holds at most 20 ASCII characters")
			return
		}
	}
}

func countBefore(rows []schema.Row, cutoff time.Time) int {
	millis := cutoff.UnixMilli()
	count := 0
	for _, row := range rows {
		if row.Series.Start < millis {
			count++
		}
	}
	return count
}
