// Package stream is the Kafka side: group membership, fetching, lag, producing and topics.
//
// It uses kafka-go for connections and the encoding of requests. It reads record batches itself, because the library's
// readers deliver aborted records, skip deleted offsets in silence, and decompress without limit. It keeps the
// membership itself, because the library's hides its heartbeats and ends a generation with any lost connection.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/segmentio/kafka-go"
)

const requestTimeout = 10 * time.Second

// Config says how to reach Kafka.
type Config struct {
	Brokers  []string
	ClientID string
	TLS      TLS
	Login    Login
	// Topics are all the topics that the client will use. It keeps metadata for no others.
	Topics []string
	// MaxBatchBytes caps one record batch after decompression.
	MaxBatchBytes int64
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	transport transport
	kafka     *kafka.Client
	inflater  *inflater
}

// New returns a Client. It connects when it is first used.
func New(config Config) *Client {
	pool := transport{Transport: &kafka.Transport{
		Dial:           config.TLS.dialDated,
		ClientID:       config.ClientID,
		SASL:           config.Login.mechanism,
		MetadataTopics: config.Topics,
		MetadataTTL:    4 * time.Second,
	}}
	return &Client{
		config:    config,
		transport: pool,
		kafka:     &kafka.Client{Addr: kafka.TCP(config.Brokers...), Transport: pool, Timeout: requestTimeout},
		inflater:  &inflater{limit: config.MaxBatchBytes},
	}
}

// Close ends the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ErrDenied marks a request that the broker's authorizer refused.
var ErrDenied = errors.New("this user lacks an ACL")

// ErrLogin marks a login that the broker or the KDC refused.
var ErrLogin = errors.New("login refused: check --kafka-sasl, the user name and the password or keytab")

// Brokers returns the cluster's advertised addresses.
func (c *Client) Brokers(ctx context.Context) ([]string, error) {
	metadata, err := c.metadata(ctx)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, broker := range metadata.Brokers {
		addresses = append(addresses, net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port)))
	}
	return addresses, nil
}

// metadata is the one request that reports a failed login or handshake as such. The others say "topic not found".
func (c *Client) metadata(ctx context.Context, topics ...string) (*kafka.MetadataResponse, error) {
	metadata, err := c.kafka.Metadata(ctx, &kafka.MetadataRequest{Topics: topics})
	if err != nil {
		return nil, fmt.Errorf("reaching Kafka at %s: %w", c.kafka.Addr, c.explainHandshake(explain(err)))
	}
	return metadata, nil
}

// explainHandshake names the settings that fit a failed connection. A listener that expects another protocol just
// hangs up, so the settings in use are the only clue.
func (c *Client) explainHandshake(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w: check --kafka-tls-ca and the broker's name", err)
	}
	// These are TLS alerts. Where Kafka 4 says "bad certificate", 2.8 sends a record that does not decrypt.
	failure, ok := errors.AsType[*net.OpError](err)
	if ok && (failure.Op == "remote error" || failure.Op == "local error") {
		return fmt.Errorf("%w: the broker refused the TLS handshake: "+
			"it may need a client certificate that it trusts (--kafka-tls-cert)", err)
	}
	if !isHangUp(err) {
		return err
	}
	var needs []string
	if c.config.Login.mechanism == nil {
		needs = append(needs, "a login (--kafka-sasl)")
	}
	switch {
	case c.config.TLS.Trust == nil:
		needs = append(needs, "TLS (--kafka-tls)")
	case c.config.TLS.KeyPair == nil:
		needs = append(needs, "a client certificate (--kafka-tls-cert)", "no TLS")
	default:
		needs = append(needs, "another client certificate (--kafka-tls-cert)", "no TLS")
	}
	return fmt.Errorf("the broker hung up (%w): unless it is restarting, its listener expects %s",
		err, strings.Join(needs, ", or "))
}

var hangUps = []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE}

// explain drops the paragraph of advice that kafka-go puts in a broker's error, and the names of its methods.
func explain(err error) error {
	code, ok := errors.AsType[kafka.Error](err)
	switch {
	case !ok:
		return withoutMethodNames(err)
	case code == kafka.IllegalSASLState:
		return fmt.Errorf("%w: this listener takes no login: %w", brokerError{code: code}, ErrLogin)
	case code == kafka.SASLAuthenticationFailed, code == kafka.UnsupportedSASLMechanism:
		return fmt.Errorf("%w: %w", brokerError{code: code}, ErrLogin)
	case code == kafka.TopicAuthorizationFailed, code == kafka.GroupAuthorizationFailed,
		code == kafka.ClusterAuthorizationFailed:
		return fmt.Errorf("%w: %w", brokerError{code: code}, ErrDenied)
	default:
		return brokerError{code: code}
	}
}

var methodName = regexp.MustCompile(`kafka\.\(\*?\w+\)\.?\w+:? ?`)

func withoutMethodNames(err error) error {
	if err == nil || !methodName.MatchString(err.Error()) {
		return err
	}
	return rewordedError{text: methodName.ReplaceAllString(err.Error(), ""), cause: err}
}

type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

type brokerError struct{ code kafka.Error }

func (e brokerError) Error() string {
	return fmt.Sprintf("%s (Kafka error %d)", e.code.Title(), int(e.code))
}
func (e brokerError) Unwrap() error { return e.code }
