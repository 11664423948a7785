package main

import (
	"context"

	"ams-consumer/internal/dryrun"
)

type inspectCommand struct {
	Files []string `arg:"" name:"file" help:"Files of messages. - is standard input."`
}

func (inspectCommand) Help() string {
	return `Prints a line of JSON for each row that empty tables would hold, and for each dead letter.
Exits 1 if there is a dead letter.

Example:

  ams-consumer inspect --ams-site ams-site.xml message.json`
}

func (c inspectCommand) Run(ctx context.Context, s *settings, streams console) error {
	site, err := s.site()
	if err != nil {
		return err
	}
	files, err := readMessageFiles(c.Files, streams)
	if err != nil {
		return err
	}
	var messages []string
	for _, file := range files {
		messages = append(messages, file.Messages...)
	}
	result, err := dryrun.Run(ctx, s.pipelineSettings(site), s.limits(), messages)
	if err != nil {
		return err
	}
	if result.UnfitLabel != "" {
		streams.warn("units or type of %s left out: CHAR(20) holds at most 20 ASCII characters", result.UnfitLabel)
	}
	if err := result.Print(streams.out); err != nil {
		return err
	}
	if len(result.Letters) > 0 {
		return negative("dead letters: %d; the first is %s", len(result.Letters), &result.Letters[0].Refusal)
	}
	return nil
}
