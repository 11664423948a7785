package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"ams-consumer/internal/stream"
)

const grantACLs = "grant this user the ACLs in the manual"

// Kafka is what a service needs of Kafka.
type Kafka struct {
	Client *stream.Client
	// Brokers and Mechanism are the settings that the client was built from.
	Brokers   []string
	Mechanism string

	Topic string
	// Group is empty for a gateway.
	Group        string
	OutputTopics []string
	NoCreate     bool
}

// Run checks the brokers, the login, the topics and the group, as far as each allows the next.
func (k Kafka) Run(ctx context.Context) []Finding {
	findings := k.connection(ctx)
	if Failures(findings) > 0 {
		return findings
	}
	findings = append(findings, k.topic(ctx, k.Topic))
	for _, name := range k.OutputTopics {
		findings = append(findings, k.topic(ctx, name))
	}
	if Failures(findings) > 0 || k.Group == "" {
		return findings
	}
	return append(findings, k.group(ctx)...)
}

func (k Kafka) connection(ctx context.Context) []Finding {
	advertised, err := k.Client.Brokers(ctx)
	switch {
	case errors.Is(err, stream.ErrLogin):
		return []Finding{
			passed("kafka brokers", strings.Join(k.Brokers, ", ")),
			failed("kafka login", err.Error(), "use a mechanism and credentials that this listener takes"),
			skipped("topics", "they need a login"),
		}
	case err != nil:
		return []Finding{
			failed("kafka brokers", err.Error(),
				"start Kafka, or match --kafka-brokers, --kafka-tls and --kafka-sasl to its listener"),
			skipped("kafka login, topics", "they need a broker"),
		}
	default:
		return []Finding{
			passed("kafka brokers", strings.Join(advertised, ", ")),
			passed("kafka login", "SASL "+k.Mechanism),
		}
	}
}

func (k Kafka) topic(ctx context.Context, name string) Finding {
	check := "topic " + name
	spans, err := k.Client.Spans(ctx, name)
	switch {
	case err == nil:
		return passed(check, fmt.Sprintf("partitions: %d", len(spans)))
	case errors.Is(err, stream.ErrDenied):
		return failed(check, err.Error(), grantACLs)
	case !errors.Is(err, stream.ErrNoTopic):
		return failed(check, err.Error(), "make the advertised brokers reachable")
	case name == k.Topic:
		return failed(check, "does not exist", runSetup)
	default:
		return missing(check, k.NoCreate)
	}
}

// group reports only a refusal, because a group need not exist yet.
func (k Kafka) group(ctx context.Context) []Finding {
	_, err := k.Client.CommittedOffsets(ctx, k.Group, k.Topic, 1)
	if errors.Is(err, stream.ErrDenied) {
		return []Finding{failed("group "+k.Group, err.Error(), grantACLs)}
	}
	return nil
}
