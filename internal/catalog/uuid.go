package catalog

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	"github.com/twmb/murmur3"
)

// MetricUUID identifies a Metric. All zeros means none.
type MetricUUID [16]byte

// HostUUID identifies a host. All zeros means none.
type HostUUID [4]byte

// UUID is the first key column of METRIC_RECORD_UUID: a MetricUUID, then a HostUUID.
type UUID [20]byte

func join(metric MetricUUID, host HostUUID) (uuid UUID) {
	copy(uuid[:], metric[:])
	copy(uuid[len(metric):], host[:])
	return uuid
}

// CollectorUUID returns the UUID that a collector computes. It is ours too, unless another name had it first.
func CollectorUUID(metric Metric, host string) UUID {
	return join(hashMetric(metric, 0), hashHost(Metric{Name: host}, 0))
}

// CollectorUUID returns the UUID that a collector computes for the metric alone.
func (m Metric) CollectorUUID() MetricUUID { return hashMetric(m, 0) }

func hashMetric(metric Metric, seed uint32) (uuid MetricUUID) {
	low, high := murmur3.SeedStringSum128(uint64(seed), uint64(seed), metric.Name+metric.App+metric.Instance)
	binary.LittleEndian.PutUint64(uuid[:], low)
	binary.LittleEndian.PutUint64(uuid[8:], high)
	return uuid
}

func hashHost(host Metric, seed uint32) (uuid HostUUID) {
	binary.LittleEndian.PutUint32(uuid[:], murmur3.SeedStringSum32(seed, host.Name))
	return uuid
}

func (u MetricUUID) String() string { return hex.EncodeToString(u[:]) }
func (u HostUUID) String() string   { return hex.EncodeToString(u[:]) }

type partUUID interface {
	MetricUUID | HostUUID
	fmt.Stringer
}

// claimer wins UUIDs of one kind. Replicas never talk: each inserts its claim, then reads who came first.
type claimer[U partUUID] struct {
	tables Tables
	hash   func(owner Metric, seed uint32) U
	// rivals finds the candidates that the metadata gives to someone else: a collector makes no claims.
	rivals func(candidates map[Metric]U) (map[Metric]bool, error)
}

// claim gives each owner the hash with its first free seed. Of two that collide, the earlier wins.
func (c claimer[U]) claim(ctx context.Context, owners []Metric) (map[Metric]U, error) {
	won := make(map[Metric]U, len(owners))
	for seed := uint32(0); len(owners) > 0; seed++ {
		candidates := make(map[Metric]U, len(owners))
		for _, owner := range owners {
			candidates[owner] = c.hash(owner, seed)
		}
		beaten, err := c.rivals(candidates)
		if err != nil {
			return nil, err
		}
		var claims []Claim
		var none U
		claimed := map[U]bool{none: true}
		for _, owner := range owners {
			if uuid := candidates[owner]; !beaten[owner] && !claimed[uuid] {
				claimed[uuid] = true
				claims = append(claims, Claim{UUID: uuid.String(), Owner: owner})
			}
		}
		winners, err := c.tables.ClaimUUIDs(ctx, claims)
		if err != nil {
			return nil, err
		}
		for _, claim := range claims {
			if _, ok := winners[claim.UUID]; !ok {
				return nil, fmt.Errorf("the claim to UUID %s was committed but does not read back", claim.UUID)
			}
		}
		var losers []Metric
		for _, owner := range owners {
			if uuid := candidates[owner]; winners[uuid.String()] == owner {
				won[owner] = uuid
			} else {
				losers = append(losers, owner)
			}
		}
		owners = losers
	}
	return won, nil
}

// Host returns the host's part.
func (u UUID) Host() HostUUID { return HostUUID(u[len(MetricUUID{}):]) }

// Metric returns the metric's part.
func (u UUID) Metric() MetricUUID { return MetricUUID(u[:len(MetricUUID{})]) }
