package rollup

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type instruments struct {
	pending, oldest prometheus.Gauge
	windows         *prometheus.CounterVec
}

func newInstruments(registry prometheus.Registerer, settings Settings) instruments {
	with := promauto.With(registry)
	i := instruments{
		pending: with.NewGauge(prometheus.GaugeOpts{
			Name: "ams_consumer_rollup_windows_pending",
			Help: "Ended rollup windows that lack late rows.",
		}),
		oldest: with.NewGauge(prometheus.GaugeOpts{
			Name: "ams_consumer_rollup_oldest_pending_seconds",
			Help: "Longest time that a pending window has waited since its last late row, or since its end.",
		}),
		windows: with.NewCounterVec(prometheus.CounterOpts{
			Name: "ams_consumer_rollup_windows_total",
			Help: "Rollup windows that this replica recomputed, or left because their source had expired.",
		}, []string{"tier", "outcome"}),
	}
	// Every label value is exported from the start, so that its first increase shows.
	for _, tier := range settings.Tiers {
		i.windows.WithLabelValues(tier.Name, string(Repaired))
		i.windows.WithLabelValues(tier.Name, string(Expired))
	}
	return i
}

func (i instruments) count(result Result) {
	i.windows.WithLabelValues(result.Tier.Name, string(result.Outcome)).Add(float64(result.Windows()))
}

func (i instruments) setPending(tasks []Task, now time.Time) {
	pending := 0
	var oldest time.Duration
	for _, task := range tasks {
		if task.State == Pending {
			pending++
			oldest = max(oldest, now.Sub(time.UnixMilli(task.Since)))
		}
	}
	i.pending.Set(float64(pending))
	i.oldest.Set(oldest.Seconds())
}
