package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"ams-consumer/internal/backlog"
	"ams-consumer/internal/render"
	"ams-consumer/internal/retry"
)

type lagCommand struct {
	Watch  bool     `help:"Repeat every two seconds until stopped, with the rates and the time to catch up."`
	MaxLag duration `placeholder:"DURATION" help:"Exit 1 if a partition is further behind than this, or if that cannot be ruled out."`
	formatFlag
}

func (lagCommand) Help() string {
	return `Example:

  ams-consumer lag --watch
  ams-consumer lag --max-lag 60s --format json`
}

func (c lagCommand) Run(ctx context.Context, s *settings, streams console) error {
	kafka, err := s.kafka()
	if err != nil {
		return err
	}
	defer kafka.Close()
	watcher := backlog.NewWatcher(kafka, s.KafkaGroup, s.KafkaTopic)
	if !c.Watch {
		return c.show(ctx, watcher, streams, "")
	}
	const watchInterval = 2 * time.Second
	for shown := 0; ctx.Err() == nil; shown++ {
		err := c.show(ctx, watcher, streams, c.separator(streams.out, shown))
		if err != nil && ctx.Err() == nil {
			streams.warn("%v", err)
		}
		retry.Sleep(ctx, watchInterval)
	}
	return nil
}

// separator returns what --watch prints before a table, when it has shown this many.
func (c lagCommand) separator(w io.Writer, shown int) string {
	const clearScreen = "\x1b[H\x1b[2J"
	switch {
	case c.isJSON():
		return ""
	case render.IsTerminal(w):
		return clearScreen
	case shown > 0:
		return "\n"
	default:
		return ""
	}
}

func (c lagCommand) show(ctx context.Context, watcher *backlog.Watcher, streams console, separator string) error {
	report, err := watcher.Look(ctx)
	if err != nil {
		return err
	}
	fmt.Fprint(streams.out, separator)
	if err := c.print(streams.out, report); err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		streams.warnText(warning)
	}
	if c.MaxLag == 0 {
		return nil
	}
	excess, err := watcher.Excess(ctx, report, time.Duration(c.MaxLag))
	if excess != "" {
		return negative("%s", excess)
	}
	return err
}

func (c lagCommand) print(w io.Writer, report backlog.Report) error {
	if c.isJSON() {
		return printJSON(w, report)
	}
	var rows [][]string
	for _, p := range report.Partitions {
		row := []string{strconv.Itoa(p.Partition), p.Owner, offsetText(p.Committed), fmt.Sprint(p.End)}
		rows = append(rows, append(row, c.cells(p.Behind, p.ShortMemberID)...))
	}
	rows = append(rows, append([]string{"all", "", "", ""}, c.cells(report.Behind, "")...))
	header := []string{"partition", "owner", "committed", "end", "messages behind", "seconds behind", "member"}
	if c.Watch {
		header = append(header, "consumed/s", "produced/s", "catches up in")
	}
	return render.Table(w, header, rows)
}

// cells returns a row's cells from "messages behind" on.
func (c lagCommand) cells(behind backlog.Behind, member string) []string {
	cells := []string{fmt.Sprint(behind.Messages), lagSecondsText(behind), member}
	rate := behind.Rate
	switch {
	case !c.Watch:
		return cells
	case rate == nil:
		return append(cells, "", "", "")
	}
	catchUp := "never"
	if rate.CatchUpSeconds != nil {
		catchUp = (time.Duration(*rate.CatchUpSeconds) * time.Second).String()
	}
	return append(cells, fmt.Sprintf("%.1f", rate.Consumed), fmt.Sprintf("%.1f", rate.Produced), catchUp)
}

func lagSecondsText(behind backlog.Behind) string {
	switch {
	case behind.Messages == 0:
		return "0.0"
	case behind.IsSecondsKnown:
		return fmt.Sprintf("%.1f", max(behind.Seconds, 0.1)) // A message that waits is never rounded to 0.
	case behind.Seconds >= 1:
		return fmt.Sprintf(">%.1f", behind.Seconds)
	default:
		return "unknown"
	}
}
