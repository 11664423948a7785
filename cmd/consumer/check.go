package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"ams-consumer/internal/announce"
	"ams-consumer/internal/render"
	"ams-consumer/internal/store"
	"ams-consumer/internal/stream"
)

type checkCommand struct{ formatFlag }

func (checkCommand) Help() string {
	return `Give it the settings of run. Exits 1 if a check fails.

Example:

  ams-consumer check --config /etc/ams-consumer/config.yaml`
}

// finding is the result of one check.
type finding struct {
	Check string `json:"check"`
	// Status is ok, warn (run mends it itself), fail, or skip (an earlier failure hides it).
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

func outcome(check string, err error, detail, remedy string) finding {
	if err != nil {
		return finding{check, "fail", err.Error(), remedy}
	}
	return finding{check, "ok", detail, ""}
}

// missing is the finding for a table or topic that run creates unless it is forbidden to.
func (s *settings) missing(check string) finding {
	if s.NoCreate {
		return finding{check, "fail", "does not exist, and --no-create is set", "run `ams-consumer setup`"}
	}
	return finding{check, "warn", "does not exist yet", "none needed: run or setup creates it"}
}

func (c checkCommand) Run(ctx context.Context, s *settings, streams console) error {
	_, _, err := s.site()
	findings := slices.Concat(
		[]finding{outcome("rule files", err, cmp.Or(s.AmsSite, "Ambari's defaults, with no --ams-site"), "mend the file that is named")},
		checkKafka(ctx, s), checkPhoenix(ctx, s), checkCollectors(ctx, s),
	)
	var rows [][]string
	failed := 0
	for _, f := range findings {
		detail := f.Detail
		if f.Remedy != "" {
			detail += ". Remedy: " + f.Remedy
		}
		if rows = append(rows, []string{f.Status, f.Check, detail}); f.Status == "fail" {
			failed++
		}
	}
	if c.Format == "json" {
		_, err = fmt.Fprintln(streams.out, render.JSON(findings))
	} else {
		err = render.Table(streams.out, []string{"status", "check", "detail"}, rows)
	}
	if err == nil && failed > 0 {
		return negative("%d of %d checks failed", failed, len(findings))
	}
	return err
}

func checkKafka(ctx context.Context, s *settings) []finding {
	kafka, err := s.kafka()
	if err != nil {
		return []finding{outcome("kafka login", err, "", "mend the setting that is named")}
	}
	defer kafka.Close()
	brokers, err := kafka.Brokers(ctx)
	if errors.Is(err, stream.ErrLogin) {
		return []finding{
			outcome("kafka brokers", nil, strings.Join(s.KafkaBrokers, ", "), ""),
			outcome("kafka login", err, "", "use a mechanism and credentials that this listener takes"),
			{Check: "topics", Status: "skip", Detail: "they need a login"},
		}
	}
	findings := []finding{outcome("kafka brokers", err, strings.Join(brokers, ", "),
		"start Kafka, or match --kafka-brokers, --kafka-tls and --kafka-sasl to its listener")}
	if err != nil {
		return append(findings, finding{Check: "kafka login, topics", Status: "skip", Detail: "they need a broker"})
	}
	findings = append(findings, outcome("kafka login", nil, "SASL "+s.KafkaSASL, ""))

	const grantACLs = "grant this user the ACLs in the manual"
	for _, name := range append([]string{s.KafkaTopic}, s.outputTopics()...) {
		switch spans, err := kafka.Spans(ctx, name); {
		case errors.Is(err, stream.ErrDenied):
			findings = append(findings, outcome("topic "+name, err, "", grantACLs))
		case !errors.Is(err, stream.ErrNoTopic):
			findings = append(findings, outcome("topic "+name, err, fmt.Sprintf("partitions: %d", len(spans)), "make the advertised brokers reachable"))
		case name == s.KafkaTopic:
			findings = append(findings, finding{"topic " + name, "fail", "does not exist", "run `ams-consumer setup`"})
		default:
			findings = append(findings, s.missing("topic "+name))
		}
	}
	if slices.ContainsFunc(findings, func(f finding) bool { return f.Status == "fail" }) {
		return findings
	}
	// A group need not exist yet, so a refusal is all there is to report.
	if _, err := kafka.CommittedOffsets(ctx, s.KafkaGroup, s.KafkaTopic, 1); errors.Is(err, stream.ErrDenied) {
		findings = append(findings, outcome("group "+s.KafkaGroup, err, "", grantACLs))
	}
	return findings
}

func checkPhoenix(ctx context.Context, s *settings) (findings []finding) {
	phoenix, err := s.phoenix(zerolog.Nop(), nil)
	if err != nil {
		return []finding{outcome("phoenix login", err, "", "mend the setting that is named")}
	}
	defer phoenix.Close()
	results := phoenix.Ping(ctx)
	for i, address := range urlsOf(s.PhoenixURL) {
		remedy := "start the Query Server and HBase, or mend --phoenix-url and --phoenix-tls-ca"
		if store.KindOf(results[i]) == store.Unauthorized {
			remedy = "use a mechanism and credentials that this Query Server takes"
		}
		findings = append(findings, outcome("query server "+address.String(), results[i], "reads from HBase", remedy))
	}
	if !slices.Contains(results, nil) {
		return append(findings, finding{Check: "tables", Status: "skip", Detail: "they need a Query Server"})
	}
	shapes, err := phoenix.Shapes(ctx, s.tables())
	if err != nil {
		return append(findings, outcome("tables", err, "", "let this user read SYSTEM.CATALOG"))
	}
	for _, shape := range shapes {
		switch check := "table " + shape.Table.Name; {
		case shape.Fault != "":
			findings = append(findings, finding{check, "fail", shape.Fault, shape.Remedy})
		case shape.IsMissing:
			findings = append(findings, s.missing(check))
		default:
			findings = append(findings, outcome(check, nil, "columns and key match", ""))
		}
	}
	return findings
}

func checkCollectors(ctx context.Context, s *settings) (findings []finding) {
	client, err := s.collectorClient()
	if err != nil {
		return []finding{outcome("collector", err, "", "mend the setting that is named")}
	}
	for _, address := range urlsOf(s.CollectorURL) {
		findings = append(findings, outcome("collector "+address.String(), announce.Ping(ctx, client, address), "answers",
			"start the collector, or mend --collector-url, whose port is usually 6188"))
	}
	return findings
}
