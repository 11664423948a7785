package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ams-consumer/internal/kafkamsg"
	"ams-consumer/internal/render"
	"ams-consumer/internal/simulate"
	"ams-consumer/internal/stream"
	"ams-consumer/internal/timeline"
)

type publishCommand struct {
	Files    []string `arg:"" optional:"" name:"file" help:"Files of messages. - is standard input."`
	Now      bool     `help:"Move each file's times so that its latest is the present."`
	Simulate int      `placeholder:"HOSTS" help:"Instead of files, publish what this many Hadoop hosts would, until stopped."`
	Interval duration `default:"1m" help:"With --simulate, how often each host reports."`
	Duration duration `placeholder:"DURATION" help:"With --simulate, stop after this long."`
	formatFlag
}

type formatFlag struct {
	Format string `default:"table" enum:"table,json" help:"table or json."`
}

func (publishCommand) Help() string {
	return `Each message is keyed by the host of its first series.

Example:

  ams-consumer publish --now message.json
  ams-consumer publish --simulate 100 --duration 10m`
}

func (c publishCommand) Validate() error {
	if (len(c.Files) == 0) == (c.Simulate == 0) {
		return errors.New("give files of messages, or --simulate HOSTS")
	}
	if c.Simulate != 0 {
		return inRange("--simulate", c.Simulate, 1_000_000)
	}
	return nil
}

type published struct {
	Topic    string `json:"topic"`
	Messages int    `json:"messages"`
	Series   int    `json:"series"`
}

func (c publishCommand) Run(ctx context.Context, s *settings, streams console) error {
	kafka, err := s.kafka()
	if err != nil {
		return err
	}
	defer kafka.Close()
	total := published{Topic: s.KafkaTopic}
	if c.Simulate > 0 {
		err = c.simulate(ctx, kafka, &total, streams)
	} else {
		err = c.sendFiles(ctx, s, kafka, &total, streams)
	}
	switch {
	case err != nil && total.Messages == 0:
	case c.Format == "json":
		fmt.Fprintln(streams.out, render.JSON(total))
	default:
		fmt.Fprintf(streams.out, "published to %s: %d series in %d message(s)\n", total.Topic, total.Series, total.Messages)
	}
	return err
}

func (c publishCommand) sendFiles(ctx context.Context, s *settings, kafka *stream.Client, total *published, streams console) error {
	metricRules, options, err := s.site()
	if err != nil {
		return err
	}
	files, err := readMessageFiles(c.Files, streams)
	if err != nil {
		return err
	}
	verdicts, now := metricRules.NewCache(), time.Now()
	var unsent error
	for _, file := range files {
		summary := summarize(file, func(series *timeline.Series) bool {
			ttl := options.RecordTTL
			if verdicts.Judge(series.Name, series.App).Transient {
				ttl = options.TransientTTL
			}
			return series.Start < now.Add(-ttl).UnixMilli()
		})
		if summary.refused > 0 {
			streams.warn("%s: %d will be dead-lettered; the first is %s", file.name, summary.refused, summary.firstRefusal)
		}
		if c.Now && summary.latest > 0 {
			for i := range summary.messages {
				summary.messages[i].Value = timeline.Shift(summary.messages[i].Value, now.UnixMilli()-summary.latest)
			}
		} else if summary.expired > 0 {
			streams.warn("%s: %d series are older than the TTL, so no query will see them: add --now to move them to the present", file.name, summary.expired)
		}
		tooLarge, err := kafka.Produce(ctx, s.KafkaTopic, summary.messages)
		if err != nil {
			return err
		}
		for _, i := range tooLarge {
			summary.series[i] = 0
			unsent = errors.Join(unsent, fmt.Errorf("%s: message %d was not sent: its %d bytes are over the max.message.bytes of topic %s;",
				file.name, i+1, len(summary.messages[i].Value), s.KafkaTopic))
		}
		total.Messages += len(summary.messages) - len(tooLarge)
		for _, count := range summary.series {
			total.Series += count
		}
	}
	if unsent != nil {
		return fmt.Errorf("%w split the series over more messages", unsent)
	}
	return nil
}

// fileSummary is a file's messages with their keys, and what the consumer will make of them.
type fileSummary struct {
	messages []kafkamsg.Message
	// series counts those of each message.
	series           []int
	latest           int64
	expired, refused int
	firstRefusal     string
}

func summarize(file messageFile, isExpired func(*timeline.Series) bool) (summary fileSummary) {
	var decoder timeline.Decoder
	var all []timeline.Series
	for i, text := range file.messages {
		refuse := func(refusal *timeline.Refusal) {
			if summary.refused++; summary.refused == 1 {
				summary.firstRefusal = fmt.Sprintf("in message %d, %s", i+1, refusal)
			}
		}
		var refusal *timeline.Refusal
		if all, refusal = decoder.Decode(all[:0], text); refusal != nil {
			refuse(refusal)
		}
		message := kafkamsg.Message{Value: text}
		for _, series := range all {
			if message.Key == "" && len(series.Host) <= timeline.MaxNameBytes {
				message.Key = series.Host
			}
			if series.Refusal != nil {
				refuse(series.Refusal)
			} else if summary.latest = max(summary.latest, series.End); isExpired(&series) {
				summary.expired++
			}
		}
		summary.messages, summary.series = append(summary.messages, message), append(summary.series, len(all))
	}
	return summary
}

// simulate outlives an outage, as real hosts do, unless it has never reached the topic.
func (c publishCommand) simulate(ctx context.Context, kafka *stream.Client, total *published, streams console) error {
	if c.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.Duration))
		defer cancel()
	}
	var warned time.Time
	return simulate.Run(ctx, c.Simulate, time.Duration(c.Interval), func(reports []simulate.Report) error {
		messages, series := make([]kafkamsg.Message, len(reports)), 0
		for i, report := range reports {
			messages[i], series = kafkamsg.Message{Key: report.Host, Value: report.Message}, series+report.Series
		}
		tooLarge, err := kafka.Produce(context.WithoutCancel(ctx), total.Topic, messages)
		switch {
		case len(tooLarge) > 0:
			return fmt.Errorf("the max.message.bytes of topic %s is too small for a simulated host", total.Topic)
		case err == nil:
			total.Messages, total.Series = total.Messages+len(messages), total.Series+series
		case total.Messages == 0:
			return err
		case time.Since(warned) > time.Minute:
			warned = time.Now()
			streams.warn("dropping simulated messages: %v", err)
		}
		return nil
	})
}
