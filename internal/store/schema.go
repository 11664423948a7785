package store

import (
	"fmt"
	"strings"
	"time"
)

// The collector's tables, then our own.
const (
	RecordTable       = "METRIC_RECORD_UUID"
	TransientTable    = "METRIC_TRANSIENT"
	MetricTable       = "METRICS_METADATA_UUID"
	HostTable         = "HOSTED_APPS_METADATA_UUID"
	InstanceHostTable = "INSTANCE_HOST_METADATA"
	OwnerTable        = "AMS_CONSUMER_UUID_OWNER"
	AnnouncementTable = "AMS_CONSUMER_ANNOUNCEMENT"
)

// Table is a table's shape.
type Table struct {
	Name    string
	columns []column
	key     []string
}

type column struct{ name, sqlType string }

// serverTime is the key column that is also the HBase cell time.
const serverTime = "SERVER_TIME"

var valueColumns = []column{
	{"METRIC_SUM", "DOUBLE"}, {"METRIC_COUNT", "UNSIGNED_INT"}, {"METRIC_MAX", "DOUBLE"}, {"METRIC_MIN", "DOUBLE"},
	{"METRICS", "VARCHAR"},
}

// Tables are those that the service always needs.
var Tables = []Table{
	{RecordTable, append([]column{{"UUID", "BINARY(20) NOT NULL"}, {serverTime, "BIGINT NOT NULL"}}, valueColumns...),
		[]string{"UUID", serverTime}},
	{TransientTable, append([]column{
		{"METRIC_NAME", "VARCHAR"}, {"HOSTNAME", "VARCHAR"}, {serverTime, "BIGINT NOT NULL"}, {"APP_ID", "VARCHAR"},
		{"INSTANCE_ID", "VARCHAR"}, {"UNITS", "CHAR(20)"},
	}, valueColumns...), []string{"METRIC_NAME", "HOSTNAME", serverTime, "APP_ID", "INSTANCE_ID"}},
	{MetricTable, []column{
		{"METRIC_NAME", "VARCHAR"}, {"APP_ID", "VARCHAR"}, {"INSTANCE_ID", "VARCHAR"}, {"UUID", "BINARY(16)"},
		{"UNITS", "CHAR(20)"}, {"TYPE", "CHAR(20)"}, {"START_TIME", "UNSIGNED_LONG"},
		{"SUPPORTS_AGGREGATION", "BOOLEAN"}, {"IS_WHITELISTED", "BOOLEAN"},
	}, []string{"METRIC_NAME", "APP_ID", "INSTANCE_ID"}},
	{HostTable, []column{{"HOSTNAME", "VARCHAR"}, {"UUID", "BINARY(4)"}, {"APP_IDS", "VARCHAR"}}, []string{"HOSTNAME"}},
	{InstanceHostTable, []column{{"INSTANCE_ID", "VARCHAR"}, {"HOSTNAME", "VARCHAR"}}, []string{"INSTANCE_ID", "HOSTNAME"}},
	{OwnerTable, []column{{"UUID", "VARCHAR"}, {"NAME", "VARCHAR"}, {"APP_ID", "VARCHAR"}, {"INSTANCE_ID", "VARCHAR"}},
		[]string{"UUID"}},
}

// Announcements is the table that the service needs beside a collector.
var Announcements = Table{AnnouncementTable,
	[]column{{"COLLECTOR", "VARCHAR"}, {"SUBJECT", "VARCHAR"}, {"SERIES", "VARCHAR"}}, []string{"COLLECTOR", "SUBJECT"}}

// The values that HBase takes for TableOptions.
var (
	Encodings    = []string{"NONE", "PREFIX", "DIFF", "FAST_DIFF", "ROW_INDEX_V1"}
	Compressions = []string{"NONE", "GZ", "SNAPPY", "LZO", "LZ4", "ZSTD", "BZIP2"}
)

// TableOptions apply to the tables that are created. An existing table keeps its own.
type TableOptions struct {
	RecordTTL, TransientTTL time.Duration
	// Encoding is one of Encodings, and Compression one of Compressions.
	Encoding, Compression string
}

// DDL returns the statement that creates the table. It has no IF NOT EXISTS, with which Phoenix would rewrite the TTL
// of an existing table.
func (t Table) DDL(options TableOptions) string {
	var ddl strings.Builder
	fmt.Fprintf(&ddl, "CREATE TABLE %s (\n", t.Name)
	for _, c := range t.columns {
		fmt.Fprintf(&ddl, "  %s %s,\n", c.name, c.sqlType)
	}
	key := strings.Replace(strings.Join(t.key, ", "), serverTime, serverTime+" ROW_TIMESTAMP", 1)
	fmt.Fprintf(&ddl, "  CONSTRAINT pk PRIMARY KEY (%s)\n) DATA_BLOCK_ENCODING='%s', COMPRESSION='%s'", key, options.Encoding, options.Compression)
	if ttl, ok := map[string]time.Duration{RecordTable: options.RecordTTL, TransientTable: options.TransientTTL}[t.Name]; ok {
		fmt.Fprintf(&ddl, ", IMMUTABLE_ROWS=true, TTL=%d", int64(ttl.Seconds()))
	}
	return ddl.String()
}
