package backlog

import (
	"math"
	"time"

	"ams-consumer/internal/stream"
)

// rateWindow evens out offset commits, which come in steps.
const rateWindow = 30 * time.Second

// Rate is how fast offsets have moved of late, in messages a second.
type Rate struct {
	Consumed float64 `json:"consumed_per_second"`
	Produced float64 `json:"produced_per_second"`
	// CatchUpSeconds is nil if there is a backlog that does not shrink.
	CatchUpSeconds *float64 `json:"catch_up_seconds"`
}

type look struct {
	at   time.Time
	lags []stream.Lag
}

// history holds the looks of the last rateWindow, and the one before them.
type history []look

func (h *history) add(latest look) {
	looks := *h
	if len(looks) > 0 && !latest.continues(looks[len(looks)-1]) {
		looks = nil
	}
	looks = append(looks, latest)
	for len(looks) > 2 && latest.at.Sub(looks[1].at) >= rateWindow {
		looks = looks[1:]
	}
	*h = looks
}

// continues reports whether offsets can be compared with an earlier look's. After a rewind they cannot.
func (l look) continues(earlier look) bool {
	if len(l.lags) != len(earlier.lags) {
		return false
	}
	for i, lag := range l.lags {
		if lag.Committed < earlier.lags[i].Committed || lag.End < earlier.lags[i].End {
			return false
		}
	}
	return true
}

// rate sums up the partitions from first, and below end. It returns nil until there are two looks.
func (h history) rate(first, end int) *Rate {
	oldest := h[0]
	latest := h[len(h)-1]
	seconds := latest.at.Sub(oldest.at).Seconds()
	if seconds <= 0 {
		return nil
	}
	var consumed, produced, waiting int64
	for i := first; i < end; i++ {
		consumed += latest.lags[i].Committed - oldest.lags[i].Committed
		produced += latest.lags[i].End - oldest.lags[i].End
		waiting += latest.lags[i].Messages()
	}
	rate := &Rate{Consumed: float64(consumed) / seconds, Produced: float64(produced) / seconds}
	switch {
	case waiting == 0:
		rate.CatchUpSeconds = new(0.0)
	case consumed > produced:
		rate.CatchUpSeconds = new(math.Ceil(float64(waiting) * seconds / float64(consumed-produced)))
	}
	return rate
}
