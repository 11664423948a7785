package daemon

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"ams-consumer/internal/render"
)

func newLogger(out io.Writer, level zerolog.Level, registry prometheus.Registerer) zerolog.Logger {
	isTerminal := render.IsTerminal(out)
	out = newLogOutput(out, registry)
	if isTerminal {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	return zerolog.New(out).Level(level).With().Timestamp().Logger()
}

// warnings turns each line that the standard library logs into an event, so that the log stays JSON.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Msg(render.Safe(strings.TrimSpace(string(line))))
	return len(line), nil
}
