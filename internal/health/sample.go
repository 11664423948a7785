package health

import (
	"time"

	"github.com/rs/zerolog"
)

// Sampled returns a logger for one kind of warning that can come in floods. Counters hold the full numbers.
func Sampled(log zerolog.Logger) zerolog.Logger {
	return log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
}
