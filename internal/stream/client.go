// Package stream is the Kafka side: group membership, fetching, lag, producing and topics.
//
// It uses kafka-go for connections and the group protocol, and reads record batches itself. The library's readers
// deliver aborted records, skip deleted offsets in silence, and decompress without limit.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go"
)

const requestTimeout = 10 * time.Second

// Config says how to reach Kafka.
type Config struct {
	Brokers  []string
	ClientID string
	TLS      *tls.Config
	Login    Login
	// Topics are all that the client will use. It tracks no other's metadata.
	Topics []string
	// MaxBatchBytes caps one record batch after decompression.
	MaxBatchBytes int64
}

// Client is safe for concurrent use.
type Client struct {
	config    Config
	transport *kafka.Transport
	dialer    *kafka.Dialer
	kafka     *kafka.Client
	inflater  *inflater
}

// New returns a Client. It connects when it is first used.
func New(config Config) *Client {
	transport := &kafka.Transport{
		Dial:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
		ClientID:       config.ClientID,
		TLS:            config.TLS,
		SASL:           config.Login.mechanism,
		MetadataTopics: config.Topics,
		MetadataTTL:    4 * time.Second,
	}
	return &Client{
		config:    config,
		transport: transport,
		dialer: &kafka.Dialer{
			ClientID: config.ClientID, TLS: config.TLS, SASLMechanism: config.Login.mechanism, Timeout: 5 * time.Second,
		},
		kafka:    &kafka.Client{Addr: kafka.TCP(config.Brokers...), Transport: transport, Timeout: requestTimeout},
		inflater: &inflater{limit: config.MaxBatchBytes},
	}
}

// Close ends the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// ErrLogin marks a login that the broker refused.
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
		return nil, fmt.Errorf("reaching Kafka at %s: %w", c.kafka.Addr, explain(err))
	}
	return metadata, nil
}

// explain drops the paragraph of advice that kafka-go puts in a broker's error.
func explain(err error) error {
	code, ok := errors.AsType[kafka.Error](err)
	switch {
	case !ok:
		return err
	case code == kafka.SASLAuthenticationFailed, code == kafka.UnsupportedSASLMechanism, code == kafka.IllegalSASLState:
		return fmt.Errorf("%w: %w", brokerError{code}, ErrLogin)
	default:
		return brokerError{code}
	}
}

type brokerError struct{ code kafka.Error }

func (e brokerError) Error() string {
	return fmt.Sprintf("%s (Kafka error %d)", e.code.Title(), int(e.code))
}
func (e brokerError) Unwrap() error { return e.code }
