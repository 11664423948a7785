package main

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"ams-consumer/internal/announce"
	"ams-consumer/internal/catalog"
	"ams-consumer/internal/health"
	"ams-consumer/internal/pipeline"
	"ams-consumer/internal/retry"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/store"
	"ams-consumer/internal/stream"
)

const probeInterval = 2 * time.Second

// service is the run command's tasks, and the order in which they start.
type service struct {
	*settings
	tableOptions schema.TableOptions

	kafka     *stream.Client
	group     *stream.Group
	monitor   *stream.Monitor
	phoenix   *store.Store
	names     *catalog.Catalog
	pipeline  *pipeline.Pipeline
	announcer *announce.Announcer

	board                    *health.Board
	kafkaStart, phoenixStart *health.Watch
	log                      zerolog.Logger
}

// run joins the group only when both sides work, so a replica with a wrong setting takes no partition from a good one.
func (s *service) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var startup, background sync.WaitGroup
	defer background.Wait()
	defer cancel()

	startup.Go(func() {
		if s.board.Retry(ctx, health.Kafka, func() error { return s.findTopic(ctx) }) != nil {
			return
		}
		background.Go(func() { s.monitor.Run(ctx) })
		// Until an output topic exists, only the offsets that need it wait.
		watch := s.board.Watch(health.Kafka)
		watch.Set(s.ensureOutputTopics(ctx))
		background.Go(func() { every(ctx, probeInterval, watch, s.ensureOutputTopics) })
	})
	startup.Go(func() {
		if s.board.Retry(ctx, health.Phoenix, func() error { return s.openPhoenix(ctx) }) != nil {
			return
		}
		s.phoenixStart.Set(nil)
		background.Go(func() { every(ctx, probeInterval, s.board.Watch(health.Phoenix), s.probePhoenix) })
		background.Go(func() { s.keepRepairing(ctx) })
		background.Go(func() { s.announcer.Run(ctx) })
	})
	if startup.Wait(); ctx.Err() != nil {
		return nil //nolint:nilerr // A signal before the start is a clean stop.
	}
	return s.group.Consume(ctx, func(ctx context.Context, assignment *stream.Assignment) error {
		s.kafkaStart.Set(nil)
		return s.pipeline.Run(ctx, assignment)
	})
}

func every(ctx context.Context, interval time.Duration, watch *health.Watch, task func(context.Context) error) {
	for retry.Sleep(ctx, interval) {
		if err := task(ctx); ctx.Err() == nil {
			watch.Set(err)
		}
	}
}

func (s *service) findTopic(ctx context.Context) error {
	_, err := s.kafka.Describe(ctx, s.KafkaTopic)
	return err
}

// ensureOutputTopics gives a new topic the layout of the source topic, and so the same durability.
func (s *service) ensureOutputTopics(ctx context.Context) error {
	layout, err := s.kafka.Describe(ctx, s.KafkaTopic)
	for _, name := range s.outputTopics() {
		created := false
		switch layout.Name = name; {
		case err != nil:
		case s.NoCreate:
			_, err = s.kafka.Describe(ctx, name)
		default:
			created, err = s.kafka.CreateTopic(ctx, layout)
		}
		if created {
			s.log.Info().Str("topic", name).Msg("created topic")
		}
	}
	return err
}

func (s *service) openPhoenix(ctx context.Context) error {
	if !s.NoCreate {
		created, err := s.phoenix.CreateTables(ctx, s.tables(), s.tableOptions)
		if len(created) > 0 {
			s.log.Info().Strs("tables", created).Msg("created tables")
		}
		if err != nil {
			return err
		}
	}
	if err := s.probePhoenix(ctx); err != nil {
		return err
	}
	return s.names.Load(ctx)
}

func (s *service) probePhoenix(ctx context.Context) error {
	if err := s.phoenix.Probe(ctx); err != nil && store.KindOf(err) != store.Schema {
		return err
	}
	return s.phoenix.VerifyTables(ctx, s.tables())
}

func (s *service) keepRepairing(ctx context.Context) {
	repair := func() error {
		repaired, err := s.names.Repair(ctx)
		if repaired > 0 {
			s.log.Info().Int("hosts", repaired).Msg("restored apps or UUIDs that were erased")
		}
		return err
	}
	for retry.Sleep(ctx, time.Duration(s.RepairInterval)) && s.board.Retry(ctx, health.Phoenix, repair) == nil {
	}
}
