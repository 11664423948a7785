package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"ams-consumer/internal/credentials"
	"ams-consumer/internal/gateway"
)

type gatewaySettings struct {
	GatewayListen    string   `group:"gateway" default:":6189" help:"Address of the collector's routes, and of the gateway's /metrics, /healthz and /readyz."`
	GatewayAdvertise []string `group:"gateway" placeholder:"HOST" help:"Hosts that Java sinks are told to post to. Default: the host in their request."`
	GatewayTLSCert   string   `group:"gateway" name:"gateway-tls-cert" placeholder:"FILE" help:"PEM certificate chain. With it, the gateway serves only HTTPS."`
	GatewayTLSKey    string   `group:"gateway" name:"gateway-tls-key" placeholder:"FILE" help:"PEM key of that certificate."`
}

var bareHost = regexp.MustCompile(`^([\w.-]+|\[[[:xdigit:]:.]+\])$`)

func (s *gatewaySettings) validateGateway() error {
	if !isHostPort(s.GatewayListen) {
		return fmt.Errorf("--gateway-listen: %q is not host:port or :port", s.GatewayListen)
	}
	if (s.GatewayTLSCert == "") != (s.GatewayTLSKey == "") {
		return errors.New("--gateway-tls-cert and --gateway-tls-key go together")
	}
	for i, host := range s.GatewayAdvertise {
		s.GatewayAdvertise[i] = strings.TrimSpace(host)
		if !bareHost.MatchString(s.GatewayAdvertise[i]) {
			return fmt.Errorf("--gateway-advertise: %q is not a bare host name: sinks add the scheme and the port", host)
		}
	}
	return nil
}

// gatewayKeyPair returns nil for plain HTTP.
func (s *settings) gatewayKeyPair() (*credentials.KeyPair, error) {
	if s.GatewayTLSCert == "" {
		return nil, nil //nolint:nilnil // No certificate means no TLS.
	}
	pair, err := s.keyPair(
		credentials.File{Flag: "--gateway-tls-cert", Path: s.GatewayTLSCert},
		credentials.File{Flag: "--gateway-tls-key", Path: s.GatewayTLSKey},
	)
	if err != nil {
		return nil, usage(err)
	}
	return pair, nil
}

type gatewayCommand struct{}

func (gatewayCommand) Help() string {
	return `Posted metrics go to the topic, or to a collector while Kafka is down. Every other request goes to a collector.
SIGTERM finishes the requests in hand and exits 0.

Example:

  ams-consumer gateway --kafka-brokers kafka1:9092 --collector-url http://localhost:6188`
}

func (gatewayCommand) Run(ctx context.Context, s *settings, streams console) error {
	kafka, err := s.kafkaConfig()
	if err != nil {
		return err
	}
	kafka.Topics = []string{s.KafkaTopic}
	collectors, err := s.collectorConfig()
	if err != nil {
		return err
	}
	pair, err := s.gatewayKeyPair()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.GatewayListen)
	if err != nil {
		return usage(fmt.Errorf("--gateway-listen: %w", err))
	}
	return gateway.Run(ctx, s.daemon(streams), listener, gateway.Config{
		Kafka:      kafka,
		Topic:      s.KafkaTopic,
		Collectors: collectors,
		Advertise:  s.GatewayAdvertise,
		KeyPair:    pair,
	})
}
