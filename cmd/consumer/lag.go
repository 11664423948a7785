package main

import (
	"context"
	"fmt"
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
	const watchInterval, clearScreen = 2 * time.Second, "\x1b[H\x1b[2J"
	kafka, err := s.kafka()
	if err != nil {
		return err
	}
	defer kafka.Close()
	if !c.Watch {
		return c.show(ctx, s, kafka, streams, "")
	}
	before := ""
	for more := true; more; more = retry.Sleep(ctx, watchInterval) {
		if c.Format == "table" && render.IsTerminal(streams.out) {
			before = clearScreen
		}
		if err := c.show(ctx, s, kafka, streams, before); err != nil && ctx.Err() == nil {
			streams.warn("%v", err)
		}
		if c.Format == "table" {
			before = "\n"
		}
	}
	return nil
}

func (c lagCommand) show(ctx context.Context, s *settings, kafka *stream.Client, streams console, before string) error {
	lags, err := kafka.Lags(ctx, s.KafkaGroup, s.KafkaTopic)
	if err != nil {
		return err
	}
	total := groupLag{Group: s.KafkaGroup, Topic: s.KafkaTopic}
	var rows [][]string
	for _, lag := range lags {
		if lag.Err != nil {
			return lag.Err
		}
		p := partitionLag{lag.Partition, lag.Owner, lag.Committed, lag.End, lag.Messages(), float64(lag.Age(time.Now()).Milliseconds()) / 1000}
		total.Partitions, total.Messages, total.Seconds = append(total.Partitions, p), total.Messages+p.Messages, max(total.Seconds, p.Seconds)
		rows = append(rows, []string{strconv.Itoa(p.Partition), p.Owner, fmt.Sprint(p.Committed), fmt.Sprint(p.End), fmt.Sprint(p.Messages), fmt.Sprintf("%.1f", p.Seconds)})
	}
	fmt.Fprint(streams.out, before)
	if c.Format == "json" {
		_, err = fmt.Fprintln(streams.out, render.JSON(total))
	} else {
		rows = append(rows, []string{"all", "", "", "", fmt.Sprint(total.Messages), fmt.Sprintf("%.1f", total.Seconds)})
		err = render.Table(streams.out, []string{"partition", "owner", "committed", "end", "messages behind", "seconds behind"}, rows)
	}
	if limit := time.Duration(c.MaxLag); err == nil && limit > 0 && total.Seconds > limit.Seconds() {
		return negative("%.1f seconds behind, over --max-lag %s", total.Seconds, limit)
	}
	return err
}
