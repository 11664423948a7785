package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// eachSource gives one setting as a flag, in the file and in the environment.
func eachSource(t *testing.T, name, value string, try func(t *testing.T, args ...string)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		try(t, "--"+name+"="+value)
		try(t, "--config", tempFile(t, "c.yaml", fmt.Sprintf("%s: %q", name, value)))
		t.Setenv("AMS_CONSUMER_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), value)
		try(t)
	})
}

func TestNeighbouringFormsWork(t *testing.T) {
	read := map[string]func(*cli) string{
		"phoenix-url":           func(c *cli) string { return fmt.Sprint(urlsOf(c.PhoenixURL)) },
		"collector-url":         func(c *cli) string { return fmt.Sprint(urlsOf(c.CollectorURL)) },
		"kafka-brokers":         func(c *cli) string { return fmt.Sprint(c.KafkaBrokers) },
		"listen":                func(c *cli) string { return c.Listen },
		"gateway-listen":        func(c *cli) string { return c.GatewayListen },
		"kafka-sasl":            func(c *cli) string { return c.KafkaSASL },
		"log-level":             func(c *cli) string { return c.LogLevel },
		"table-compression":     func(c *cli) string { return c.TableCompression },
		"format":                func(c *cli) string { return c.Check.Format },
		"record-ttl":            func(c *cli) string { return time.Duration(c.RecordTTL).String() },
		"kafka-max-batch-bytes": func(c *cli) string { return fmt.Sprint(c.KafkaMaxBatchBytes >> 20) },
	}
	for _, test := range []struct{ name, value, want, with string }{
		{name: "phoenix-url", value: "pqs1:8766", want: "[http://pqs1:8766]"},
		{name: "phoenix-url", value: "pqs1; [::1] https://c", want: "[http://pqs1:8765 http://[::1]:8765 https://c]"},
		{name: "phoenix-url", value: "http://a:1/;http://b:2/", want: "[http://a:1/ http://b:2/]"},
		{name: "phoenix-url", value: "https://knox:8443/gateway;v=1", want: "[https://knox:8443/gateway;v=1]"},
		{
			name:  "phoenix-url",
			value: "jdbc:phoenix:thin:url=http://a:1;serialization=PROTOBUF,jdbc:phoenix:thin:url=https://b:2/path;",
			want:  "[http://a:1 https://b:2/path]",
		},
		{name: "collector-url", value: "c1 c2:1", want: "[http://c1:6188 http://c2:1]"},
		{name: "kafka-brokers", value: "PLAINTEXT://a:1,plaintext://b", want: "[a:1 b:9092]"},
		{name: "kafka-brokers", value: "a:1 b:2;c:3, [::1]", want: "[a:1 b:2 c:3 [::1]:9092]"},
		{name: "kafka-brokers", value: "SSL://a:1", want: "[a:1]", with: "--kafka-tls"},
		{name: "kafka-brokers", value: "SASL_PLAINTEXT://a:1", want: "[a:1]", with: "--kafka-sasl=PLAIN --kafka-username=me"},
		{name: "listen", value: "9000", want: ":9000"},
		{name: "gateway-listen", value: "9000", want: ":9000"},
		{name: "kafka-sasl", value: "SCRAM-SHA-512", want: "scram-sha-512", with: "--kafka-username=me"},
		{name: "kafka-sasl", value: "GSSAPI", want: "gssapi", with: "--kerberos-principal=me --kerberos-keytab=k"},
		{name: "log-level", value: "WARNING", want: "warn"},
		{name: "table-compression", value: "snappy", want: "SNAPPY"},
		{name: "format", value: "JSON", want: "json"},
		{name: "record-ttl", value: "2 days", want: "48h0m0s"},
		{name: "record-ttl", value: "3H", want: "3h0m0s"},
		{name: "kafka-max-batch-bytes", value: "64MB", want: "64"},
		{name: "kafka-max-batch-bytes", value: "1g", want: "1024"},
	} {
		eachSource(t, test.name, test.value, func(t *testing.T, args ...string) {
			got, err := parseOnly(append(strings.Fields("check "+test.with), args...)...)
			if err != nil {
				t.Fatalf("%s: %v", test.value, err)
			}
			wantValue(t, test.value, read[test.name](got), test.want)
		})
	}
}

func TestRepeatedURLFlagsAddUp(t *testing.T) {
	got, err := parseOnly("run", "--phoenix-url=http://a:1", "--phoenix-url=http://b:2", "--collector-url=")
	if err != nil {
		t.Fatal(err)
	}
	wantValue(t, "Query Servers", fmt.Sprint(urlsOf(got.PhoenixURL)), "[http://a:1 http://b:2]")
	wantValue(t, "collectors", len(got.CollectorURL), 0)
}

func wantAdvice(t *testing.T, advice string, args ...string) {
	t.Helper()
	got := invoke(t, "", append([]string{"setup", "--print"}, args...)...)
	wantValue(t, advice+": exit status", got.status, exitUsage)
	wantSubstring(t, "standard error", got.err, advice)
	wantNoSubstring(t, "standard error", got.err, "tuna")
	wantNoSubstring(t, "standard error", got.err, "yaml.Node")
}

func TestOtherFormsAreToldTheRightSpelling(t *testing.T) {
	const thin = "jdbc:phoenix:thin:url=http://a:1;"
	for _, test := range []struct{ name, value, advice string }{
		{name: "phoenix-url", value: "jdbc:phoenix:zk1,zk2:2181:/ams-hbase", advice: "thick driver"},
		{name: "phoenix-url", value: "zk1:2181", advice: "ZooKeeper"},
		{name: "phoenix-url", value: "me:tunafish", advice: "http://host:8765"},
		{name: "phoenix-url", value: thin + "serialization=JSON", advice: "serialization=PROTOBUF"},
		{name: "phoenix-url", value: thin + "avatica_password=tuna,fish", advice: "--phoenix-password-file"},
		{name: "phoenix-url", value: thin + "truststore_password=tunafish", advice: "--phoenix-tls-ca"},
		{name: "kafka-brokers", value: "SSL://a:1", advice: "needs --kafka-tls"},
		{name: "kafka-brokers", value: "SASL_PLAINTEXT://a:1", advice: "needs --kafka-sasl"},
		{name: "kafka-brokers", value: "SASL_SSL://a:1", advice: "needs --kafka-tls and --kafka-sasl"},
		{name: "kafka-brokers", value: "a:1;password=tunafish", advice: "only addresses"},
		{name: "phoenix-timeout", value: "30", advice: "write 30s for seconds, or 30ms"},
		{name: "record-ttl", value: "1M", advice: "7d"},
	} {
		eachSource(t, test.name, test.value, func(t *testing.T, args ...string) { wantAdvice(t, test.advice, args...) })
	}
	for text, advice := range map[string]string{
		"bootstrap.servers: a:1":         "write kafka-brokers",
		"kafka.group.id: a":              "write kafka-group",
		"kafka-broker: a:1":              "write kafka-brokers",
		"topic: a":                       "write kafka-topic",
		"phoenixUrl: a":                  "write phoenix-url",
		"AMS_CONSUMER_LOG_LEVEL: info":   "write log-level",
		"sasl.jaas.config: tunafish":     "kafka-password-file",
		"sasl.password=tunafish":         "kafka-password-file",
		"# Kafka\nbootstrap.servers=a:1": "write kafka-brokers",
		"tunafish":                       "flag-name: value",
		"kafka-password-file: *tunafish": "needs quotes",
	} {
		wantAdvice(t, advice, "--config", tempFile(t, "c.yaml", text))
	}
}
