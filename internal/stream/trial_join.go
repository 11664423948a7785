package stream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/joingroup"
)

// ErrTimeoutOutOfRange marks a session timeout that a group's coordinator refuses.
var ErrTimeoutOutOfRange = errors.New("is outside the broker's " +
	"group.min.session.timeout.ms and group.max.session.timeout.ms")

// TryJoin returns the session timeout with which a member that is set to wanted would join a group. It leaves the
// group as it is.
func (c *Client) TryJoin(ctx context.Context, group string, wanted time.Duration) (time.Duration, error) {
	for _, candidate := range (session{timeout: wanted}).candidates() {
		err := c.joinAsStranger(ctx, group, candidate.timeout)
		switch {
		case err == nil:
			return candidate.timeout, nil
		case !errors.Is(err, kafka.InvalidSessionTimeout):
			return 0, fmt.Errorf("asking to join group %s: %w", group, explain(err))
		}
	}
	return 0, fmt.Errorf("the session timeout %s %w%s", wanted, ErrTimeoutOutOfRange, c.timeoutRangeText(ctx))
}

// joinAsStranger asks to join under a member id that the coordinator never gave out. The coordinator checks the ACL and
// the timeout first, and then turns the stranger away without a rebalance. That needs no ACL beyond a member's own.
func (c *Client) joinAsStranger(ctx context.Context, group string, sessionTimeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	milliseconds := int32(min(sessionTimeout.Milliseconds(), math.MaxInt32))
	reply, err := c.transport.RoundTrip(ctx, c.kafka.Addr, &joingroup.Request{
		GroupID:            group,
		MemberID:           "ams-consumer-check",
		SessionTimeoutMS:   milliseconds,
		RebalanceTimeoutMS: milliseconds,
		ProtocolType:       "consumer",
		Protocols:          []joingroup.RequestProtocol{{Name: "range"}, {Name: "roundrobin"}},
	})
	if err == nil {
		err = errorOf(reply.(*joingroup.Response).ErrorCode)
	}
	if errors.Is(err, kafka.UnknownMemberId) {
		return nil
	}
	return err
}

// timeoutRangeText is empty if the user may not read a broker's settings.
func (c *Client) timeoutRangeText(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	metadata, err := c.metadata(ctx)
	if err != nil || len(metadata.Brokers) == 0 {
		return ""
	}
	configs, err := c.configsOf(ctx, kafka.ResourceTypeBroker, strconv.Itoa(metadata.Brokers[0].ID))
	if err != nil {
		return ""
	}
	return fmt.Sprintf(" (%sms to %sms)", configs["group.min.session.timeout.ms"], configs["group.max.session.timeout.ms"])
}
