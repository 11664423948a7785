package daemon

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"ams-consumer/internal/render"
)

func newLogger(out io.Writer, level zerolog.Level) zerolog.Logger {
	if render.IsTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(level).With().Timestamp().Logger()
}

// warnings turns each line that the standard library logs into an event, so that the log stays JSON.
type warnings struct{ log zerolog.Logger }

func (w warnings) Write(line []byte) (int, error) {
	w.log.Warn().Msg(render.Safe(strings.TrimSpace(string(line))))
	return len(line), nil
}
