package main

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func siteFile(t *testing.T, key, value string) string {
	property := "<property><name>timeline.metrics." + key + "</name><value>" + value + "</value></property>"
	return tempFile(t, "ams-site.xml", "<configuration>"+property+"</configuration>")
}

func TestFlagsBeatTheEnvironmentThenTheFileThenTheSite(t *testing.T) {
	args := []string{"setup", "--print"}
	expect := func(source, seconds string) {
		t.Helper()
		if got := invoke(t, "", args...); !strings.Contains(got.out, "TTL="+seconds+";") {
			t.Errorf("%s: want TTL=%s, got %+v", source, seconds, got)
		}
	}
	expect("default", "86400")
	t.Setenv("AMS_CONSUMER_AMS_SITE", siteFile(t, "host.aggregator.ttl", "1"))
	expect("ams-site.xml", "1")
	t.Setenv("AMS_CONSUMER_CONFIG", tempFile(t, "c.yaml", "record-ttl: 2s"))
	expect("file", "2")
	t.Setenv("AMS_CONSUMER_RECORD_TTL", "")
	expect("empty variable", "2")
	t.Setenv("AMS_CONSUMER_RECORD_TTL", "3s")
	expect("environment", "3")
	args = append(args, "--record-ttl=4s")
	expect("flag", "4")
}

func TestConfigFileForms(t *testing.T) {
	for form, text := range map[string]string{
		"plain": "kafka-brokers: a:1,b:2\nkafka-topic: 007\nno-create: true\npartitions: 9\nphoenix-timeout: 1.5d",
		"windows": "\ufeff---\r\n# Comment\r\nkafka_brokers:\r\n- a:1\r\n- b:2\r\nkafka_topic: '007'\r\n" +
			"no_create: yes\r\npartitions: '9'\r\nphoenix-timeout: 36h\r\nlisten:\r\n---\r\n",
		"json": `{"kafka-brokers": "a:1, b:2", "kafka-topic": "007", "no-create": true, ` +
			`"partitions": 9, "phoenix-timeout": "2160m", "limit": 5}`,
	} {
		t.Run(form, func(t *testing.T) {
			got, err := parseOnly("setup", "--config", tempFile(t, "c.yaml", text))
			if err != nil {
				t.Fatal(err)
			}
			if want := []string{"a:1", "b:2"}; !slices.Equal(got.KafkaBrokers, want) {
				t.Errorf("kafka-brokers: got %q, want %q", got.KafkaBrokers, want)
			}
			wantValue(t, "dead-letter-topic", got.DeadLetterTopic, "007.dlq")
			wantValue(t, "no-create", got.NoCreate, true)
			wantValue(t, "partitions", got.Setup.Partitions, 9)
			wantValue(t, "phoenix-timeout", got.PhoenixTimeout, duration(36*time.Hour))
			wantValue(t, "listen", got.Listen, ":9188")
		})
	}
}

func TestAWrongSettingGivesOneLineThatNamesIt(t *testing.T) {
	expect := func(t *testing.T, names string, args ...string) {
		t.Helper()
		got := invoke(t, "", append([]string{"setup", "--print"}, args...)...)
		command := strings.Join(args, " ")
		wantValue(t, command+": exit status", got.status, exitUsage)
		wantValue(t, command+": output", got.out, "")
		wantValue(t, command+": lines of standard error", strings.Count(got.err, "\n"), 1)
		wantSubstring(t, command+": standard error", got.err, names)
		wantNoSubstring(t, command+": standard error", got.err, "swordfish")
	}
	for _, setting := range strings.Fields(`
		kafka-brokers=9092 kafka-brokers=http://kafka1:9092 kafka-brokers=kafka1:99999 kafka-topic=a/b
		dead-letter-topic=ambari-metrics transient-topic=ambari-metrics.dlq kafka-max-batch-bytes=1TB
		kafka-max-batch-bytes=0 phoenix-url=pqs1:port phoenix-url=http://me:swordfish@pqs1
		phoenix-url=http://pqs1?password=swordfish collector-url=ftp://c1 phoenix-timeout=30 phoenix-timeout=1h2d
		phoenix-connections=0 phoenix-commit-rows=10001 aggregates=fast transient-sink=file record-ttl=-1h
		record-ttl=1ms transient-ttl=30000d transient-ttl=999999d max-names=many listen=99999 log-level=loud
		no-create=maybe ams-site=absent.xml kafka-sasl=md5 kafka-tls-cert=a.pem kafka-username=me
		phoenix-auth=basic table-compression=zip partitions=0 replication-factor=-1`) {
		name, value, _ := strings.Cut(setting, "=")
		t.Run(name, func(t *testing.T) {
			expect(t, name, "--"+setting)
			expect(t, name, "--config", tempFile(t, "c.yaml", name+": "+value))
			t.Setenv("AMS_CONSUMER_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_")), value)
			expect(t, name)
		})
	}
	expect(t, "--kafka-group", "--kafka-group=")
	expect(t, "--kafka-brokers", "--kafka-brokers=")
	expect(t, "--kafka-borkers", "--kafka-borkers=a:1")
	expect(t, "--kerberos-keytab", "--kafka-sasl=gssapi")
	expect(t, "absent.yaml", "--config=absent.yaml")
	expect(t, "hbase.compression.scheme", "--ams-site", siteFile(t, "hbase.compression.scheme", "GZ', TTL='1"))
	for text, names := range map[string]string{
		"\nkafka:\n  topic: a":                `"kafka" is not a setting`,
		"kafka-topic: {a: b}":                 "line 1: kafka-topic",
		"kafka-topic: a\nkafka_topic: b":      "the same setting",
		"kafka-topic: a\nkafka-topic: b":      "kafka-topic",
		"kafka-topic=a":                       "flag-name: value",
		"kafka-topic: a\n---\nkafka-group: b": "several YAML documents",
		"config: other.yaml":                  "config cannot be set",
		"kafka-password: swordfish":           "kafka-password",
	} {
		expect(t, names, "--config", tempFile(t, "c.yaml", text))
	}
}

func TestValues(t *testing.T) {
	for text, want := range map[string]byteSize{"7": 7, "2KiB": 2048, "128 MiB": 128 << 20, "1GiB": 1 << 30} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		wantValue(t, text, got, want)
	}
	midnight := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"2026-01-31":                midnight,
		"2026-01-31 08:00:00":       midnight.Add(8 * time.Hour),
		"2026-01-31T02:00:00+02:00": midnight,
		"2d":                        time.Now().Add(-48 * time.Hour),
	} {
		var got moment
		if err := got.UnmarshalText([]byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		if got.Sub(want).Abs() > time.Minute {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
