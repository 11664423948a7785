package main

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"ams-consumer/internal/store"
	"ams-consumer/internal/stream"
)

// These build clients from the settings. None connects yet, so each error is a wrong setting.

func (s *settings) kafka() (*stream.Client, error) {
	host, _ := os.Hostname() // It only labels this replica in the group.
	config := stream.Config{
		Brokers: s.KafkaBrokers, ClientID: "ams-consumer@" + host, MaxBatchBytes: int64(s.KafkaMaxBatchBytes),
		Topics: append(s.outputTopics(), s.KafkaTopic),
	}
	var tlsErr, loginErr error
	if s.usesKafkaTLS() {
		config.TLS, tlsErr = s.kafkaTLS()
	}
	if config.Login, loginErr = s.kafkaLogin(); tlsErr != nil || loginErr != nil {
		return nil, usage(cmp.Or(tlsErr, loginErr))
	}
	return stream.New(config), nil
}

// phoenix takes a nil registry for a command that exports no metrics.
func (s *settings) phoenix(log zerolog.Logger, registry prometheus.Registerer) (*store.Store, error) {
	trust, tlsErr := trusting("--phoenix-tls-ca", s.PhoenixTLSCA)
	login, loginErr := s.phoenixLogin()
	if err := cmp.Or(tlsErr, loginErr); err != nil {
		return nil, usage(err)
	}
	return store.New(store.Config{
		URLs: urlsOf(s.PhoenixURL), TLS: trust, Authorize: login, Timeout: time.Duration(s.PhoenixTimeout), Log: log, Registry: registry,
	}), nil
}

func (s *settings) collectorClient() (*http.Client, error) {
	trust, err := trusting("--collector-tls-ca", s.CollectorTLSCA)
	if err != nil {
		return nil, usage(err)
	}
	return &http.Client{
		Timeout:   30 * time.Second,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, IdleConnTimeout: 30 * time.Second},
		// A redirected POST would become a GET, and its 200 would pass for delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
