package main

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"

	"ams-consumer/internal/deadletter"
	"ams-consumer/internal/render"
	"ams-consumer/internal/timeline"
)

type dlqReplayCommand struct {
	letterFlags
	DryRun bool `help:"Count what would be replayed, and change nothing."`
}

func (dlqReplayCommand) Help() string {
	return `Each letter is replayed once. One that fails again becomes a new letter.
Exits 1 if a letter is unfit: cut short, or too large for the topic.

Example:

  ams-consumer dlq replay --reason too_many_names --dry-run`
}

type replayResult struct {
	DryRun bool `json:"dry_run"`
	deadletter.Tally
	Reasons map[timeline.Reason]*deadletter.Tally `json:"reasons"`
}

func (c dlqReplayCommand) Run(ctx context.Context, s *settings, streams console) error {
	result := replayResult{DryRun: c.DryRun}
	err := s.withDeadLetters(ctx, func(queue *deadletter.Queue) (err error) {
		bar := streams.progressBar("replaying", queue.Size())
		defer bar.Close()
		result.Reasons, err = queue.Replay(ctx, deadletter.Replay{
			Filter: c.filter(), To: s.KafkaTopic, DryRun: c.DryRun, Progress: func() { _ = bar.Add(1) },
		})
		return err
	})
	if err != nil {
		return err
	}
	for _, tally := range result.Reasons {
		result.Replayed += tally.Replayed
		result.AlreadyReplayed += tally.AlreadyReplayed
		result.Unfit += tally.Unfit
	}
	if c.isJSON() {
		err = printJSON(streams.out, result)
	} else {
		err = result.printTable(streams.out)
	}
	if err == nil && result.Unfit > 0 {
		return negative("unfit letters: %d; `dlq list` shows where their source messages are", result.Unfit)
	}
	return err
}

func (r replayResult) printTable(w io.Writer) error {
	header := []string{"reason", "replayed", "replayed before", "unfit"}
	if r.DryRun {
		header[1] = "would replay"
	}
	cells := func(name string, t deadletter.Tally) []string {
		return []string{name, strconv.Itoa(t.Replayed), strconv.Itoa(t.AlreadyReplayed), strconv.Itoa(t.Unfit)}
	}
	var rows [][]string
	for _, reason := range slices.Sorted(maps.Keys(r.Reasons)) {
		rows = append(rows, cells(string(reason), *r.Reasons[reason]))
	}
	return render.Table(w, header, append(rows, cells("all", r.Tally)))
}
