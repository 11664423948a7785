//go:build integration && chaos

package test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"ams-consumer/internal/testbed/localstack"
)

// avaticaTally counts the replies that pass through a proxy.
type avaticaTally struct{ replies, sessions, serverErrors atomic.Int64 }

func (a *avaticaTally) proxy(t *testing.T, address string) string {
	t.Helper()
	target, err := url.Parse(address)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0) // Replicas are killed in mid-request.
	proxy.ModifyResponse = func(reply *http.Response) error {
		a.replies.Add(1)
		a.sessions.Add(int64(len(reply.Cookies())))
		if reply.StatusCode == http.StatusInternalServerError {
			a.serverErrors.Add(1)
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
}

// startGSSAPIBroker also returns the address of the broker's GSSAPI listener.
func (r *mitRealm) startGSSAPIBroker(keytabPath string) (*localstack.Kafka, string) {
	r.t.Helper()
	listener := fmt.Sprint("localhost:", localstack.FreePort(0))
	broker, err := stack.StartKafka(r.t.Context(), localstack.KafkaOptions{
		Version:   *kafkaVersion,
		Listeners: []string{"KERBEROS://" + listener},
		JavaFlags: []string{"-XX:TieredStopAtLevel=1", "-Djava.security.krb5.conf=" + r.Config()},
		Properties: map[string]string{
			"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,KERBEROS:SASL_PLAINTEXT",

			"sasl.kerberos.service.name":                     "kafka",
			"listener.name.kerberos.sasl.enabled.mechanisms": "GSSAPI",
			"listener.name.kerberos.gssapi.sasl.jaas.config": fmt.Sprintf(
				"com.sun.security.auth.module.Krb5LoginModule required "+
					"useKeyTab=true storeKey=true keyTab=%q principal=%q;",
				keytabPath, "kafka/localhost@"+localstack.Realm),
		},
	})
	must(r.t, err)
	r.t.Cleanup(broker.Kill)
	return broker, listener
}

func TestKerberosKeysChangeUnderARunningReplica(t *testing.T) {
	t.Parallel()
	r := startMITRealm(t, localstack.Realm)
	r.admin("addprinc -randkey kafka/localhost")
	brokerKeytab := r.newKeys("kafka/localhost")
	avatica, err := stack.StartSPNEGOAvatica(t.Context(), r.Config(), r.httpKeytab)
	must(t, err)
	t.Cleanup(avatica.Kill)
	broker, listener := r.startGSSAPIBroker(brokerKeytab)
	var tally avaticaTally
	s := newScenarioOn(t, broker.Broker, 1)
	s.binary = s.binary.With("kafka-brokers", listener).With("kafka-sasl", "gssapi").
		With("phoenix-url", tally.proxy(t, avatica.URL)).With("phoenix-auth", "spnego").
		With("kerberos-principal", "ams").With("kerberos-keytab", r.clientKeytab).With("kerberos-config", r.Config())

	replica := s.start()
	s.load(1)
	s.awaitDrained()
	t.Logf("Avatica opened %d sessions for %d requests", tally.sessions.Load(), tally.replies.Load())
	if tally.sessions.Load() == 0 {
		t.Error("Avatica opened no session, so the cookies are not tested")
	}
	if tally.sessions.Load() > tally.replies.Load()/4 {
		t.Error("Avatica opened a session for over a quarter of the requests")
	}

	t.Log("Avatica gets a new key.")
	errorsBefore := tally.serverErrors.Load()
	r.rotate("HTTP/localhost", r.httpKeytab)
	s.load(1)
	s.awaitDrained()
	if tally.serverErrors.Load() == errorsBefore {
		t.Error("Avatica did not answer the older ticket with HTTP 500")
	}

	t.Log("The broker restarts with a new key.")
	broker.Stop()
	r.rotate("kafka/localhost", brokerKeytab)
	must(t, broker.Start(t.Context()))
	s.load(1)
	s.awaitDrained()

	t.Log("The replica's keytab is damaged.")
	must(t, os.WriteFile(r.clientKeytab, []byte("half a keytab"), 0o600))
	s.awaitMetric(replica, 1, "reloads_total", `outcome="refused"`)
	s.load(1)
	s.awaitDrained()

	t.Log("The replica gets a new key, and each of its older tickets becomes void.")
	r.admin("cpw -randkey krbtgt/" + localstack.Realm)
	r.rotate("ams", r.clientKeytab)
	r.rotate("HTTP/localhost", r.httpKeytab)
	s.awaitMetric(replica, 1, "reloads_total", `outcome="applied"`)
	s.load(1)
	s.verify()
	s.awaitReady(replica)
	wantSubstring(t, "the log", replica.Log(), "is not a keytab")
	keepsSecrets(t, shownBy(replica))

	for _, enctype := range []string{"rc4", "des3", "aes128-cts", "aes128-sha2", "aes256-sha2"} {
		t.Log("The only key type is", enctype)
		s.command("check", "--kerberos-config", r.config("permitted_enctypes = "+enctype)).wantExitStatus(t, 0)
	}
}
