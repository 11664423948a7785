//go:build integration && chaos

package test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

func TestBrokerWithStrictLimits(t *testing.T) {
	t.Parallel()
	passwordListener := freeAddress()
	broker, err := stack.StartKafka(t.Context(), localstack.KafkaOptions{
		Version:   *kafkaVersion,
		Listeners: []string{"SASL_PLAINTEXT://" + passwordListener},
		JavaFlags: []string{"-XX:TieredStopAtLevel=1"},
		Properties: map[string]string{
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
			"sasl.enabled.mechanisms":        "PLAIN",
			"listener.name.sasl_plaintext.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain." +
				`PlainLoginModule required user_ams="expiring-secret";`,
			// Kafka before 2.2 ignores this one, and its sessions last.
			"connections.max.reauth.ms":           "3000",
			"group.min.session.timeout.ms":        "20000",
			"offsets.retention.minutes":           "1",
			"offsets.retention.check.interval.ms": "1000",
		},
	})
	must(t, err)
	t.Cleanup(broker.Kill)

	// This replica idles while the other parts run.
	idle := newScenarioOn(t, broker.Broker, 1)
	idler := idle.start()
	idle.load(1)
	idle.awaitDrained()
	idleSince := time.Now()

	t.Run("the default session timeout gives way", func(t *testing.T) {
		wantSubstring(t, "the log", idler.Log(), `"session_timeout":"20s"`)
		idle.checkReport(0).want(t, "group "+idle.name, "warn", "so replicas will use 20s")
	})
	t.Run("another session timeout is named", func(t *testing.T) {
		s := newScenarioOn(t, broker.Broker, 1)
		replica := s.launch("--kafka-session-timeout", "12s")
		cause := "session timeout of 12s: set --kafka-session-timeout between its group.min.session.timeout.ms"
		s.awaitUnready(replica, cause)
		s.groupAwaitLogged(replica, cause)
	})
	t.Run("SASL sessions expire unnoticed", func(t *testing.T) {
		s := newScenarioOn(t, broker.Broker, 3)
		s.succeed("setup", "--record-ttl", longTTL, "--transient-ttl", longTTL)
		s.binary = s.binary.With("kafka-brokers", passwordListener).With("kafka-sasl", "plain").
			With("kafka-username", "ams").With("kafka-password", "expiring-secret").With("log-level", "debug")
		s.membershipOutlastLogins(t)
	})
	t.Run("an idle partition keeps its offset", func(t *testing.T) {
		// Later releases keep the offsets of a group that has members.
		if kafkaIsBefore("2.1") {
			time.Sleep(time.Until(idleSince.Add(65 * time.Second)))
		}
		wantValue(t, "the idle offset", idle.groupOffset().Offset, loadHosts)
		wantValue(t, "rebalances_total", idle.metric(idler, "rebalances_total"), 0)
	})
}

// membershipOutlastLogins fetches, commits and produces through several SASL sessions.
func (s *scenario) membershipOutlastLogins(t *testing.T) {
	t.Helper()
	const rounds = 8
	replica := s.start()
	g := s.startGateway()
	services := []*harness.Replica{replica, g.Replica}
	for range rounds {
		g.deliverLoad()
		s.publish("junk")
		for range 10 {
			time.Sleep(200 * time.Millisecond)
			for _, service := range services {
				if status, body := service.Get("/readyz"); status != http.StatusOK {
					t.Fatalf("/readyz is %d: %s", status, body)
				}
			}
		}
	}
	s.verifyRows()
	mustHaveLength(t, "dead letters", s.letters(), rounds)
	wantValue(t, "rebalances_total", s.metric(replica, "rebalances_total"), 0)
	wantValue(t, "offset_commit_errors_total", s.metric(replica, "offset_commit_errors_total"), 0)
	for _, service := range services {
		wantValue(t, "error lines", strings.Count(service.Log(), `"level":"error"`), 0)
		wantValue(t, "passwords in the log", strings.Count(service.Log(), "expiring-secret"), 0)
	}
}
