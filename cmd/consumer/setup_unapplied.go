package main

import (
	"fmt"
	"slices"
	"strings"

	"ams-consumer/internal/rules"
	"ams-consumer/internal/schema"
	"ams-consumer/internal/stream"
)

// warnOfTopic names what setup would have given a topic, had it not existed.
func (c setupCommand) warnOfTopic(streams console, existing stream.Topic) {
	if existing.Partitions != c.Partitions {
		remedy := "Kafka cannot remove partitions"
		if existing.Partitions < c.Partitions {
			remedy = fmt.Sprintf("to add some, run kafka-topics.sh --alter --topic %s --partitions %d while nothing lags",
				existing.Name, c.Partitions)
		}
		streams.warn("topic %s exists with a partition count of %d, so --partitions %d was not applied: %s",
			existing.Name, existing.Partitions, c.Partitions, remedy)
	}
	if c.ReplicationFactor != 0 && existing.ReplicationFactor != c.ReplicationFactor {
		streams.warn("topic %s exists with a replication factor of %d, so --replication-factor %d was not "+
			"applied: change it with kafka-reassign-partitions.sh",
			existing.Name, existing.ReplicationFactor, c.ReplicationFactor)
	}
}

// warnOfTables names the options that were asked for, and that tables which exist did not get. Phoenix does not report
// a table's options, so they may be in force already.
func (c setupCommand) warnOfTables(streams console, site rules.Site, existing []string) {
	ttlKeys := map[string]string{schema.RecordTable: rules.RecordTTLKey, schema.TransientTable: rules.TransientTTLKey}
	for _, table := range existing {
		if key, hasTTL := ttlKeys[table]; hasTTL && site.SourceOf(key) != rules.FromDefault {
			ttl := tableOptions(site).TTL(table)
			streams.warn("table %s exists, so the TTL of %s was not applied: if its own differs, "+
				"run ALTER TABLE %[1]s SET TTL=%[3]d in Phoenix, which drops older rows", table, ttl, int64(ttl.Seconds()))
		}
	}
	if c.Splits > 1 && slices.Contains(existing, schema.RecordTable) {
		streams.warn("table %s exists, so --splits %d was not applied: run split '%[1]s' in the HBase shell",
			schema.RecordTable, c.Splits)
	}
	var options []string
	if site.SourceOf(rules.CompressionKey) != rules.FromDefault {
		options = append(options, "COMPRESSION='"+site.Compression+"'")
	}
	if site.SourceOf(rules.EncodingKey) != rules.FromDefault {
		options = append(options, "DATA_BLOCK_ENCODING='"+site.Encoding+"'")
	}
	if len(options) > 0 && len(existing) > 0 {
		streams.warn("%s was not applied to the tables that exist (%s): if their own differs, "+
			"run ALTER TABLE <name> SET %[1]s in Phoenix", strings.Join(options, ", "), strings.Join(existing, ", "))
	}
}
