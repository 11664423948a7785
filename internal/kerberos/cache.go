package kerberos

import (
	"context"
	"fmt"
	"time"
)

const (
	// retryPause is how long a failure to get a ticket is repeated to callers, instead of asking the KDC again.
	retryPause = 2 * time.Second
	// doubtPause is the least time between two replacements of one server's ticket. A server that is merely broken
	// looks like one that has a new key, and must not cost the KDC a request for each of its errors.
	doubtPause = 10 * time.Second
)

// slot holds the ticket for one server. The Identity's lock guards it.
type slot struct {
	ticket *ticket
	// isDoubted says that the ticket is to be used again only if the KDC gives no other.
	isDoubted bool
	doubtedAt time.Time
	// failure is why the last fetch failed, or nil. No fetch starts before retryAt.
	failure error
	retryAt time.Time
	// fetched is closed when the fetch in progress ends. It is nil if there is none.
	fetched chan struct{}
}

// ticket returns a server's ticket. One that nears its end is replaced in the background, so a KDC that is down delays
// nothing while the ticket lasts.
func (i *Identity) ticket(ctx context.Context, target server) (*ticket, error) {
	s, fetched := i.refresh(target)
	if fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
			return nil, ticketError(target, fmt.Errorf("%w in time", errUnreachable))
		}
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if s.failure != nil && !s.ticket.isValid() {
		return nil, s.failure
	}
	return s.ticket, nil
}

// refresh starts a fetch if one is due. It returns what the caller must wait for, or nil.
func (i *Identity) refresh(target server) (*slot, <-chan struct{}) {
	i.mu.Lock()
	defer i.mu.Unlock()
	s := i.slots[target]
	if s == nil {
		s = &slot{}
		i.slots[target] = s
	}
	isDue := s.isDoubted || !s.ticket.isFresh()
	if isDue && s.fetched == nil && time.Now().After(s.retryAt) {
		s.fetched = make(chan struct{})
		go i.fetch(target, s)
	}
	// After one failure, a doubted ticket is better than another wait for the KDC.
	isWorthWaiting := s.isDoubted && s.failure == nil
	if s.ticket.isValid() && !isWorthWaiting {
		return s, nil
	}
	return s, s.fetched
}

func (i *Identity) fetch(target server, s *slot) {
	granted, err := i.askKDC(target)
	i.mu.Lock()
	defer i.mu.Unlock()
	s.failure = err
	if err == nil {
		s.ticket = granted
		s.isDoubted = false
	} else {
		s.retryAt = time.Now().Add(retryPause)
	}
	close(s.fetched)
	s.fetched = nil
}

// Doubt notes that service/host may have refused its ticket, as a server does once it has a new key. It reports whether
// the next login there will ask the KDC for another ticket.
func (i *Identity) Doubt(service, host string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	s := i.slots[serverAt(service, host)]
	if s == nil || time.Since(s.doubtedAt) < doubtPause {
		return false
	}
	s.isDoubted = true
	s.doubtedAt = time.Now()
	return true
}
