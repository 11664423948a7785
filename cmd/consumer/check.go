package main

import (
	"context"
	"io"
	"slices"

	"ams-consumer/internal/check"
	"ams-consumer/internal/render"
)

type checkCommand struct{ formatFlag }

func (checkCommand) Help() string {
	return `Give it the settings of run. Exits 1 if a check fails.

Example:

  ams-consumer check --config /etc/ams-consumer/config.yaml`
}

func (c checkCommand) Run(ctx context.Context, s *settings, streams console) error {
	_, siteErr := s.site()
	findings := slices.Concat(
		check.Site(s.AmsSite, siteErr),
		checkKafka(ctx, s),
		checkPhoenix(ctx, s),
		checkCollectors(ctx, s),
	)
	if err := c.print(streams.out, findings); err != nil {
		return err
	}
	if failures := check.Failures(findings); failures > 0 {
		return negative("%d of %d checks failed", failures, len(findings))
	}
	return nil
}

func (c checkCommand) print(w io.Writer, findings []check.Finding) error {
	if c.isJSON() {
		return printJSON(w, findings)
	}
	var rows [][]string
	for _, finding := range findings {
		detail := finding.Detail
		if finding.Remedy != "" {
			detail += ". Remedy: " + finding.Remedy
		}
		rows = append(rows, []string{string(finding.Status), finding.Check, detail})
	}
	return render.Table(w, []string{"status", "check", "detail"}, rows)
}

func checkKafka(ctx context.Context, s *settings) []check.Finding {
	kafka, err := s.kafka()
	if err != nil {
		return check.BadSetting("kafka login", err)
	}
	defer kafka.Close()
	return check.Kafka{
		Client:       kafka,
		Brokers:      s.KafkaBrokers,
		Mechanism:    s.KafkaSASL,
		Topic:        s.KafkaTopic,
		Group:        s.KafkaGroup,
		OutputTopics: s.outputTopics(),
		NoCreate:     s.NoCreate,
	}.Run(ctx)
}

func checkPhoenix(ctx context.Context, s *settings) []check.Finding {
	phoenix, err := s.phoenix()
	if err != nil {
		return check.BadSetting("phoenix login", err)
	}
	defer phoenix.Close()
	return check.Phoenix{Store: phoenix, URLs: urlsOf(s.PhoenixURL), Tables: s.tables(), NoCreate: s.NoCreate}.Run(ctx)
}

func checkCollectors(ctx context.Context, s *settings) []check.Finding {
	client, err := s.collectorClient()
	if err != nil {
		return check.BadSetting("collector", err)
	}
	return check.Collectors(ctx, client, urlsOf(s.CollectorURL))
}
