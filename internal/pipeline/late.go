package pipeline

import (
	"time"

	"ams-consumer/internal/schema"
)

// A row is late if it is committed this long after its message reached Kafka, or after its last point. Its start time
// says nothing: a healthy Hadoop sink's series start up to two minutes before they are sent.
const (
	lateAfterMessage = 30 * time.Second
	lateAfterPoint   = 90 * time.Second
)

// lateRecords returns those of the batch's records that are late.
func (b *batch) lateRecords(committedAt time.Time) []schema.Row {
	pointCutoff := committedAt.Add(-lateAfterPoint).UnixMilli()
	var late []schema.Row
	// The records are in the order of their series, so one walk pairs each with its message.
	records := b.records
	for _, m := range b.messages {
		isMessageLate := !m.Time.IsZero() && committedAt.Sub(m.Time) > lateAfterMessage
		for i := m.seriesStart; i < m.seriesEnd && len(records) > 0; i++ {
			if records[0].Series != &b.series[i] {
				continue
			}
			if isMessageLate || b.series[i].End < pointCutoff {
				late = append(late, records[0])
			}
			records = records[1:]
		}
	}
	return late
}
