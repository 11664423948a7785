package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"

	"ams-consumer/internal/announce"
	"ams-consumer/internal/catalog"
	"ams-consumer/internal/health"
	"ams-consumer/internal/pipeline"
	"ams-consumer/internal/render"
)

type runCommand struct{}

func (runCommand) Help() string {
	return `Outages are retried for as long as they last. SIGTERM finishes the work in hand and exits 0.

Example:

  ams-consumer run --kafka-brokers kafka1:9092 --phoenix-url http://pqs1:8765 --ams-site ams-site.xml`
}

func (runCommand) Run(ctx context.Context, s *settings, streams console) error {
	log := newLogger(s.LogLevel, streams)
	registry := prometheus.NewRegistry()
	board := health.NewBoard(log, registry)

	metricRules, tableOptions, siteErr := s.site()
	kafka, kafkaErr := s.kafka()
	phoenix, phoenixErr := s.phoenix(log, registry)
	collectorClient, collectorErr := s.collectorClient()
	if err := cmp.Or(siteErr, kafkaErr, phoenixErr, collectorErr); err != nil {
		return err
	}
	defer kafka.Close()
	defer phoenix.Close()

	names := catalog.New(phoenix, s.MaxNames)
	config := s.pipelineConfig(metricRules, tableOptions)
	config.Catalog, config.Store, config.Producer = names, phoenix, kafka
	config.Board, config.Log, config.Registry = board, log, registry
	announcer := announce.New(phoenix, urlsOf(s.CollectorURL), collectorClient, board, registry)
	if len(s.CollectorURL) > 0 {
		config.Announcer = announcer
	}
	svc := &service{
		settings: s, tableOptions: tableOptions, kafka: kafka, phoenix: phoenix, names: names, announcer: announcer,
		pipeline: pipeline.New(config), group: kafka.Group(s.KafkaGroup, s.KafkaTopic, board, log), board: board, log: log,
		kafkaStart: starting(board, health.Kafka), phoenixStart: starting(board, health.Phoenix),
	}
	svc.monitor = svc.group.Monitor()
	registry.MustRegister(
		svc.monitor, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("names", "Distinct metric names that this replica knows.", nil, names.Names),
		gauge("names_limit", "The value of --max-names.", nil, func() int { return s.MaxNames }),
		gauge("build_info", "Always 1.", prometheus.Labels{"version": version}, func() int { return 1 }),
	)

	server, err := listen(s, board, registry)
	if err != nil {
		return usage(fmt.Errorf("--listen: %w", err))
	}
	defer server.Close()
	limitMemory(s)
	log.Info().Str("version", version).Str("listen", server.Addr).Str("topic", s.KafkaTopic).Str("group", s.KafkaGroup).Msg("starting")
	if err := svc.run(ctx); err != nil {
		return err
	}
	log.Info().Msg("stopped")
	return nil
}

func starting(board *health.Board, component health.Component) *health.Watch {
	watch := board.Watch(component)
	watch.Set(health.ErrStarting)
	return watch
}

func gauge(name, help string, labels prometheus.Labels, value func() int) prometheus.Collector {
	options := prometheus.GaugeOpts{Name: "ams_consumer_" + name, Help: help, ConstLabels: labels}
	return prometheus.NewGaugeFunc(options, func() float64 { return float64(value()) })
}

func newLogger(level string, streams console) zerolog.Logger {
	out := streams.err
	if render.IsTerminal(out) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly, NoColor: os.Getenv("NO_COLOR") != ""}
	}
	threshold, _ := zerolog.ParseLevel(level) // The flag is an enum.
	return zerolog.New(zerolog.SyncWriter(out)).Level(threshold).With().Timestamp().Logger()
}
