// Package announce tells running collectors of the names and hosts that the consumer has stored. A collector decodes
// UUIDs from its own memory, and learns one only from a series that is posted to it.
//
// The series wait in a Phoenix table, written before their offsets are committed, and are posted in the background.
// So a collector that is down holds up nothing and takes no memory, and a restart forgets nothing.
package announce

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"ams-consumer/internal/catalog"
	"ams-consumer/internal/collector"
	"ams-consumer/internal/health"
	"ams-consumer/internal/schema"
)

// Announcement is a series that a collector must be sent before it can read a name, or a host's app. Its row keeps
// the series until the collector has it, and then stays, empty, so that no replica queues the subject again.
type Announcement struct {
	Collector string
	// Subject identifies the name, or the host and app.
	Subject string
	Series  string
}

// Outbox keeps announcements.
type Outbox interface {
	QueueAnnouncements(ctx context.Context, announcements []Announcement) error
	PendingAnnouncements(ctx context.Context, collector, after string) ([]Announcement, error)
	FinishAnnouncements(ctx context.Context, announcements []Announcement) error
}

// Announcer queues and posts announcements. One goroutine may call Offer while another is in Run.
type Announcer struct {
	outbox     Outbox
	collectors []*courier
	// queued holds the subjects that this process knows to be in the outbox.
	queued map[subject]bool
}

// subject is a digest of a metric, or of a host and an app.
type subject [16]byte

func subjectOf(parts ...string) subject {
	key := make([]byte, 0, 256)
	for _, part := range parts {
		key = append(key, part...)
		key = append(key, 0)
	}
	digest := sha256.Sum256(key)
	return subject(digest[:len(subject{})])
}

// Config holds what an Announcer works with.
type Config struct {
	Outbox     Outbox
	Collectors []*collector.Client
	Health     *health.Component
	Registry   prometheus.Registerer
}

// New returns an Announcer.
func New(config Config) *Announcer {
	with := promauto.With(config.Registry)
	announced := with.NewCounterVec(prometheus.CounterOpts{
		Name: "ams_consumer_announced_series_total",
		Help: "Series that a collector accepted, so that it can read their names.",
	}, []string{"collector"})
	failures := with.NewCounterVec(prometheus.CounterOpts{
		Name: "ams_consumer_announce_errors_total",
		Help: "Posts to a collector that failed and will be repeated.",
	}, []string{"collector"})
	a := &Announcer{outbox: config.Outbox, queued: map[subject]bool{}}
	for _, client := range config.Collectors {
		name := client.URL.Host
		a.collectors = append(a.collectors, &courier{
			name:      name,
			outbox:    config.Outbox,
			client:    client,
			health:    config.Health,
			wake:      make(chan struct{}, 1),
			announced: announced.WithLabelValues(name),
			failures:  failures.WithLabelValues(name),
		})
	}
	return a
}

// Offer queues one of these committed rows for each name, and each host and app, that was never announced.
func (a *Announcer) Offer(ctx context.Context, records, transient []schema.Row) error {
	const maxQueued = 2_000_000
	fresh := map[subject]bool{}
	var announcements []Announcement
	add := func(row schema.Row, isTransient bool) error {
		series := row.Series
		metric := subjectOf(series.Name, series.App, series.Instance)
		hostApp := subjectOf(series.Host, series.App)
		for _, about := range []subject{metric, hostApp} {
			if a.queued[about] || fresh[about] || !hasCollectorUUID(row, isTransient) {
				continue
			}
			plain, err := series.Plain()
			if err != nil {
				return err
			}
			fresh[about] = true
			for _, courier := range a.collectors {
				announcements = append(announcements, Announcement{
					Collector: courier.name,
					Subject:   hex.EncodeToString(about[:]),
					Series:    plain,
				})
			}
		}
		return nil
	}
	for _, row := range records {
		if err := add(row, false); err != nil {
			return err
		}
	}
	for _, row := range transient {
		if err := add(row, true); err != nil {
			return err
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := a.outbox.QueueAnnouncements(ctx, announcements); err != nil {
		return err
	}
	if len(a.queued) > maxQueued {
		clear(a.queued) // The outbox ignores a subject that it has had.
	}
	for about := range fresh {
		a.queued[about] = true
	}
	for _, courier := range a.collectors {
		courier.nudge()
	}
	return nil
}

// hasCollectorUUID reports whether a collector would compute the row's UUID. If not, it would overwrite ours.
func hasCollectorUUID(row schema.Row, isTransient bool) bool {
	computed := catalog.CollectorUUID(catalog.MetricOf(row.Series), row.Series.Host)
	if isTransient {
		return computed.Host() == row.UUID.Host()
	}
	return computed == row.UUID
}
