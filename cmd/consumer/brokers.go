package main

import (
	"errors"
	"fmt"
	"strings"
)

// listenerProtocol is what a security protocol of Kafka's asks of a client.
type listenerProtocol struct {
	hasTLS, hasLogin bool
	flags            string
}

var listenerProtocols = map[string]listenerProtocol{
	"PLAINTEXT":      {flags: "neither --kafka-tls nor --kafka-sasl"},
	"SSL":            {hasTLS: true, flags: "--kafka-tls, and no --kafka-sasl"},
	"SASL_PLAINTEXT": {hasLogin: true, flags: "--kafka-sasl, and no --kafka-tls"},
	"PLAINTEXTSASL":  {hasLogin: true, flags: "--kafka-sasl, and no --kafka-tls"}, // This is HDP's name for it.
	"SASL_SSL":       {hasTLS: true, hasLogin: true, flags: "--kafka-tls and --kafka-sasl"},
}

// normalizeBrokers turns each broker into host:port.
func (s *settings) normalizeBrokers() error {
	s.KafkaBrokers = splitList(s.KafkaBrokers...)
	// These come first, because the errors below quote an address.
	switch whole := strings.Join(s.KafkaBrokers, ","); {
	case whole == "":
		return errors.New("--kafka-brokers: needs a broker")
	case strings.Contains(whole, "@"):
		return errors.New("--kafka-brokers: an address must hold no user name or password: see --kafka-sasl")
	case strings.Contains(whole, "="):
		return errors.New("--kafka-brokers: takes only addresses, such as kafka1:9092,kafka2:9092, and no properties")
	}
	for i, broker := range s.KafkaBrokers {
		address := broker
		if protocol, rest, hasProtocol := strings.Cut(broker, "://"); hasProtocol {
			if err := s.checkProtocol(strings.ToUpper(protocol)); err != nil {
				return fmt.Errorf("--kafka-brokers: %q: %w", broker, err)
			}
			address = strings.TrimSuffix(rest, "/")
		}
		s.KafkaBrokers[i] = withPort(address, brokerPort)
		if !isHostPort(s.KafkaBrokers[i]) {
			return fmt.Errorf("--kafka-brokers: %q is not host:port, such as kafka1:9092", broker)
		}
	}
	return nil
}

// checkProtocol fails unless the security flags agree with a listener's protocol.
func (s *settings) checkProtocol(name string) error {
	protocol, isKnown := listenerProtocols[name]
	if !isKnown {
		return errors.New("write host:port, with nothing before it")
	}
	hasTLS := s.KafkaTLS || s.KafkaTLSCA != "" || s.KafkaTLSCert != ""
	hasLogin := s.KafkaSASL != "none"
	if hasTLS != protocol.hasTLS || hasLogin != protocol.hasLogin {
		return fmt.Errorf("a %s listener needs %s", name, protocol.flags)
	}
	return nil
}
