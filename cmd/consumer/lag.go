package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"ams-consumer/internal/render"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/stream"
)

type lagCommand struct {
	Watch  bool     `help:"Repeat every two seconds until stopped."`
	MaxLag duration `placeholder:"DURATION" help:"Exit 1 if a partition is further behind than this."`
	formatFlag
}

func (lagCommand) Help() string {
	return `Example:

  ams-consumer lag --watch
  ams-consumer lag --max-lag 60s --format json`
}

type partitionLag struct {
	Partition int     `json:"partition"`
	Owner     string  `json:"owner"`
	Committed int64   `json:"committed"`
	End       int64   `json:"end"`
	Messages  int64   `json:"lag_messages"`
	Seconds   float64 `json:"lag_seconds"`
}

type groupLag struct {
	Group      string         `json:"group"`
	Topic      string         `json:"topic"`
	Messages   int64          `json:"lag_messages"`
	Seconds    float64        `json:"lag_seconds"`
	Partitions []partitionLag `json:"partitions"`
}

func (c lagCommand) Run(ctx context.Context, s *settings, streams console) error {
	kafka, err := s.kafka()
	if err != nil {
		return err
	}
	defer kafka.Close()
	if !c.Watch {
		return c.show(ctx, s, kafka, streams.out, "")
	}
	const watchInterval = 2 * time.Second
	for shown := 0; ctx.Err() == nil; shown++ {
		err := c.show(ctx, s, kafka, streams.out, c.separator(streams.out, shown))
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

func (c lagCommand) show(ctx context.Context, s *settings, kafka *stream.Client, w io.Writer, separator string) error {
	lags, err := kafka.Lags(ctx, s.KafkaGroup, s.KafkaTopic)
	if err != nil {
		return err
	}
	total := groupLag{Group: s.KafkaGroup, Topic: s.KafkaTopic}
	for _, lag := range lags {
		if lag.Err != nil {
			return lag.Err
		}
		total.add(lag)
	}
	fmt.Fprint(w, separator)
	if err := c.print(w, total); err != nil {
		return err
	}
	if limit := time.Duration(c.MaxLag); limit > 0 && total.Seconds > limit.Seconds() {
		return negative("%.1f seconds behind, over --max-lag %s", total.Seconds, limit)
	}
	return nil
}

func (g *groupLag) add(lag stream.Lag) {
	partition := partitionLag{
		Partition: lag.Partition,
		Owner:     lag.Owner,
		Committed: lag.Committed,
		End:       lag.End,
		Messages:  lag.Messages(),
		Seconds:   float64(lag.Age(time.Now()).Milliseconds()) / 1000,
	}
	g.Partitions = append(g.Partitions, partition)
	g.Messages += partition.Messages
	g.Seconds = max(g.Seconds, partition.Seconds)
}

func (c lagCommand) print(w io.Writer, total groupLag) error {
	if c.isJSON() {
		return printJSON(w, total)
	}
	var rows [][]string
	for _, p := range total.Partitions {
		rows = append(rows, []string{
			strconv.Itoa(p.Partition), p.Owner, fmt.Sprint(p.Committed), fmt.Sprint(p.End),
			fmt.Sprint(p.Messages), fmt.Sprintf("%.1f", p.Seconds),
		})
	}
	rows = append(rows, []string{"all", "", "", "", fmt.Sprint(total.Messages), fmt.Sprintf("%.1f", total.Seconds)})
	header := []string{"partition", "owner", "committed", "end", "messages behind", "seconds behind"}
	return render.Table(w, header, rows)
}
