package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"ams-consumer/internal/schema"
	"ams-consumer/internal/store"
	"ams-consumer/internal/stream"
)

type setupCommand struct {
	Partitions        int  `default:"6" help:"Partitions of each new topic. No more replicas than this can share the work."`
	ReplicationFactor int  `placeholder:"N" help:"Copies of each new topic. Default: 3, or as many brokers as there are."`
	Splits            int  `default:"1" help:"Regions of a new record table, so that HBase can spread it over its servers."`
	Print             bool `help:"Print the tables' DDL, and connect to nothing."`
}

func (setupCommand) Help() string {
	return `What already exists is left as it is. A warning names each option that was therefore not applied.

Example:

  ams-consumer setup --partitions 12 --replication-factor 3`
}

func (c setupCommand) Validate() error {
	return cmp.Or(
		inRange("--partitions", c.Partitions, 100_000),
		inRange("--replication-factor", cmp.Or(c.ReplicationFactor, 1), 100),
		inRange("--splits", c.Splits, 4096),
	)
}

func (c setupCommand) Run(ctx context.Context, s *settings, streams console) error {
	site, err := s.site()
	if err != nil {
		return err
	}
	options := tableOptions(site)
	options.RecordRegions = c.Splits
	if c.Print {
		tables := s.tables()
		if s.repairsRollups() {
			tables = append(slices.Clone(tables), schema.LateWindows)
		}
		for _, table := range tables {
			fmt.Fprintf(streams.out, "%s;\n\n", table.DDL(options))
		}
		return nil
	}
	kafka, err := s.kafka()
	if err != nil {
		return err
	}
	defer kafka.Close()
	phoenix, err := s.phoenix()
	if err != nil {
		return err
	}
	defer phoenix.Close()

	if err := c.createTopics(ctx, s, kafka, streams); err != nil {
		return err
	}
	tables, err := tablesToSetUp(ctx, s, phoenix)
	if err != nil {
		return err
	}
	created, err := phoenix.CreateTables(ctx, tables, options)
	var existing []string
	for _, table := range tables {
		switch {
		case slices.Contains(created, table.Name):
			printCreated(streams.out, "table "+table.Name, true)
		case err == nil: // After a failure, nothing is known of the tables that were not created.
			printCreated(streams.out, "table "+table.Name, false)
			existing = append(existing, table.Name)
		}
	}
	c.warnOfTables(streams, site, existing)
	return err
}

// tablesToSetUp adds the table of late windows where there are rollups to repair.
func tablesToSetUp(ctx context.Context, s *settings, phoenix *store.Store) ([]schema.Table, error) {
	shapes, err := phoenix.Shapes(ctx, schema.Rollups)
	hasRollups := slices.ContainsFunc(shapes, func(shape schema.Shape) bool { return !shape.IsMissing })
	if hasRollups && s.repairsRollups() {
		return append(slices.Clone(s.tables()), schema.LateWindows), nil
	}
	return s.tables(), err
}

func (c setupCommand) createTopics(ctx context.Context, s *settings, kafka *stream.Client, streams console) error {
	brokers, err := kafka.Brokers(ctx)
	if err != nil {
		return err
	}
	for _, name := range append([]string{s.KafkaTopic}, s.outputTopics()...) {
		isNew, err := kafka.CreateTopic(ctx, stream.Topic{
			Name:              name,
			Partitions:        c.Partitions,
			ReplicationFactor: cmp.Or(c.ReplicationFactor, min(len(brokers), 3)),
		})
		if err != nil {
			return err
		}
		printCreated(streams.out, "topic "+name, isNew)
		// A topic that another process has only just created may not be described yet.
		if existing, err := kafka.Describe(ctx, name); err == nil && !isNew {
			c.warnOfTopic(streams, existing)
		}
	}
	return nil
}

func printCreated(w io.Writer, what string, isNew bool) {
	if isNew {
		fmt.Fprintln(w, "created", what)
	} else {
		fmt.Fprintln(w, "exists ", what)
	}
}
