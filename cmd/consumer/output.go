package main

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"ams-consumer/internal/render"
)

// console is the process's standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func (c console) warn(format string, args ...any) {
	fmt.Fprintln(c.err, "warning:", render.Safe(fmt.Sprintf(format, args...)))
}

func (c console) warnText(text string) { c.warn("%s", text) }

// progressBar shows only on a terminal.
func (c console) progressBar(description string, total int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(total, 1),
		progressbar.OptionSetWriter(c.err),
		progressbar.OptionSetVisibility(render.IsTerminal(c.err)),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionOnCompletion(func() { fmt.Fprintln(c.err) }),
	)
}

type formatFlag struct {
	Format string `default:"table" enum:"table,json" help:"table or json."`
}

func (f formatFlag) isJSON() bool { return f.Format == "json" }

func printJSON[T any](w io.Writer, value T) error {
	_, err := fmt.Fprintln(w, render.JSON(value))
	return err
}

func timeText(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// offsetText writes an offset that may be missing.
func offsetText(offset *int64) string {
	if offset == nil {
		return "none"
	}
	return fmt.Sprint(*offset)
}
