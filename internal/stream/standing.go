package stream

import (
	"sync/atomic"
	"time"
)

// backlogAge is how long a message must have waited to be part of a backlog.
const backlogAge = 10 * time.Second

// Standing is what background work needs to know of the group. One goroutine may call Update, and any the rest.
type Standing struct {
	group      *Group
	hasBacklog atomic.Bool
	// recent holds the polls of the last backlogAge, and the one before them.
	recent []timedState
}

type timedState struct {
	at   time.Time
	lags []Lag
}

// NewStanding returns a Standing that knows of no backlog until it has had some updates.
func (g *Group) NewStanding() *Standing { return &Standing{group: g} }

// IsLeader reports whether this process has partition 0, as only one member can.
func (s *Standing) IsLeader() bool {
	assignment := s.group.current.Load()
	return GroupState{assignment: assignment}.owns(0) && assignment.lease.left() > 0
}

// HasBacklog reports whether any member is working through messages that have waited for backlogAge. A partition that
// makes no progress does not count, so one that is stalled holds up nothing else.
func (s *Standing) HasBacklog() bool { return s.hasBacklog.Load() }

// Update takes the result of a poll.
func (s *Standing) Update(state GroupState) {
	s.recent = append(s.recent, timedState{at: time.Now(), lags: state.lags})
	for len(s.recent) > 1 && time.Since(s.recent[1].at) >= backlogAge {
		s.recent = s.recent[1:]
	}
	s.hasBacklog.Store(isWorkingOff(s.recent[0], state.lags))
}

func isWorkingOff(before timedState, now []Lag) bool {
	if time.Since(before.at) < backlogAge {
		return false
	}
	for partition := range min(len(before.lags), len(now)) {
		old := before.lags[partition]
		committed := now[partition].Committed
		if old.Committed < committed && committed < old.End {
			return true
		}
	}
	return false
}
