package announce

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"ams-consumer/internal/timeline"
)

// flumeApp is the app whose series a collector leaves out of its instances.
const flumeApp = "FLUME_HANDLER"

type kind uint8

const (
	// metricKind is a metric, with its UUID unless it is transient.
	metricKind kind = iota
	// nullMetricKind is a metric whose series has only null points, which may not teach its UUID.
	nullMetricKind
	hostAppKind
	hostUUIDKind
	instanceHostKind
)

// subject is one thing that a collector learns from a series. It has only the fields that its kind needs.
type subject struct {
	kind                      kind
	name, app, instance, host string
}

// appendSubjects appends what a collector learns when it is posted a stored series.
func appendSubjects(dst []subject, series *timeline.Series, isTransient bool) []subject {
	hasValues := series.Points != timeline.NoPoints
	metric := subject{kind: metricKind, name: series.Name, app: series.App, instance: series.Instance}
	if !isTransient && !hasValues {
		metric.kind = nullMetricKind
	}
	dst = append(dst, metric, subject{kind: hostAppKind, host: series.Host, app: series.App})
	if !isTransient && hasValues {
		dst = append(dst, subject{kind: hostUUIDKind, host: series.Host})
	}
	if series.Instance != "" && series.App != flumeApp {
		dst = append(dst, subject{kind: instanceHostKind, instance: series.Instance, host: series.Host})
	}
	return dst
}

func (s subject) isAboutMetric() bool { return s.kind == metricKind || s.kind == nullMetricKind }

// id returns the subject's SUBJECT column. Stored rows depend on these digests. No name or host is empty, so an empty
// first part keeps a kind apart from the two that have no tag.
func (s subject) id() string {
	switch s.kind {
	case metricKind:
		return digest(s.name, s.app, s.instance)
	case hostAppKind:
		return digest(s.host, s.app)
	case nullMetricKind:
		return digest("", "null metric", s.name, s.app, s.instance)
	case hostUUIDKind:
		return digest("", "host", s.host)
	default:
		return digest("", "instance", s.instance, s.host)
	}
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00") + "\x00"))
	return hex.EncodeToString(sum[:16])
}

// refusedID is the SUBJECT under which a refused series waits, so that it holds no other subject.
func refusedID(series *timeline.Series) string {
	return digest("", "refused", series.Name, series.App, series.Instance, series.Host)
}

// teaches reports whether posting the row settles the subject with this id.
func teaches(row Row, id string) bool {
	subjects := appendSubjects(nil, &row.Series, row.IsTransient)
	return slices.ContainsFunc(subjects, func(s subject) bool { return s.id() == id })
}

// MetricSubjects returns every SUBJECT that the outbox can hold for a metric. Once their rows are deleted, under every
// COLLECTOR, and each replica has called Forget, the metric's next series is announced.
func MetricSubjects(name, app, instance string) []string {
	return []string{
		subject{kind: metricKind, name: name, app: app, instance: instance}.id(),
		subject{kind: nullMetricKind, name: name, app: app, instance: instance}.id(),
	}
}

// HostSubjects is MetricSubjects for a host with these apps and instances.
func HostSubjects(host string, apps, instances []string) []string {
	ids := []string{subject{kind: hostUUIDKind, host: host}.id()}
	for _, app := range apps {
		ids = append(ids, subject{kind: hostAppKind, host: host, app: app}.id())
	}
	for _, instance := range instances {
		ids = append(ids, subject{kind: instanceHostKind, instance: instance, host: host}.id())
	}
	return ids
}
