package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"ams-consumer/internal/stream"
)

type setupCommand struct {
	Partitions        int  `default:"6" help:"Partitions of each new topic. No more replicas than this can share the work."`
	ReplicationFactor int  `placeholder:"N" help:"Copies of each new topic. Default: 3, or as many brokers as there are."`
	Print             bool `help:"Print the tables' DDL, and connect to nothing."`
}

func (setupCommand) Help() string {
	return `What already exists is left as it is.

Example:

  ams-consumer setup --partitions 12 --replication-factor 3`
}

func (c setupCommand) Validate() error {
	return cmp.Or(inRange("--partitions", c.Partitions, 100_000), inRange("--replication-factor", cmp.Or(c.ReplicationFactor, 1), 100))
}

func (c setupCommand) Run(ctx context.Context, s *settings, streams console) error {
	_, options, err := s.site()
	if err != nil {
		return err
	}
	if c.Print {
		for _, table := range s.tables() {
			fmt.Fprintf(streams.out, "%s;\n\n", table.DDL(options))
		}
		return nil
	}
	kafka, kafkaErr := s.kafka()
	phoenix, phoenixErr := s.phoenix(zerolog.Nop(), nil)
	if err := cmp.Or(kafkaErr, phoenixErr); err != nil {
		return err
	}
	defer kafka.Close()
	defer phoenix.Close()

	report := func(kind, name string, created bool) {
		fmt.Fprintf(streams.out, "%-7s %s %s\n", map[bool]string{true: "created", false: "exists"}[created], kind, name)
	}
	brokers, err := kafka.Brokers(ctx)
	if err != nil {
		return err
	}
	for _, name := range append([]string{s.KafkaTopic}, s.outputTopics()...) {
		created, err := kafka.CreateTopic(ctx, stream.Topic{
			Name: name, Partitions: c.Partitions, ReplicationFactor: cmp.Or(c.ReplicationFactor, min(len(brokers), 3)),
		})
		if err != nil {
			return err
		}
		report("topic", name, created)
	}
	created, err := phoenix.CreateTables(ctx, s.tables(), options)
	for _, table := range s.tables() {
		if isNew := slices.Contains(created, table.Name); isNew || err == nil {
			report("table", table.Name, isNew)
		}
	}
	return err
}
