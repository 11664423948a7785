package store

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// The Query Server expires a connection after 10 idle minutes.
const maxIdle = 5 * time.Minute

// endpoint is one Query Server and its idle sessions.
type endpoint struct {
	url       *url.URL
	transport *http.Transport
	authorize func(*http.Request) error
	timeout   time.Duration
	isDown    atomic.Bool

	mu   sync.Mutex
	idle []*session
}

func (e *endpoint) post(ctx context.Context, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-google-protobuf")
	if err := e.authorize(request); err != nil {
		return nil, errorf(Unauthorized, "logging in: %v", err)
	}
	return e.transport.RoundTrip(request)
}

// do runs op on a session. A session that fails is never used again: its Phoenix commit may still be running.
func (e *endpoint) do(ctx context.Context, op func(*session) error) error {
	s, err := e.acquire(ctx)
	if err != nil {
		return e.fail(err)
	}
	if err := op(s); err != nil {
		go s.close()
		return e.fail(err)
	}
	e.isDown.Store(false)
	e.putIdle(s)
	return nil
}

// acquire returns an idle session or a new one, bound to ctx.
func (e *endpoint) acquire(ctx context.Context) (*session, error) {
	s := e.takeIdle()
	if s == nil {
		return openSession(ctx, e, e.timeout)
	}
	s.guard.ctx = ctx
	return s, nil
}

// fail explains an error, and marks the Query Server as down if the error is its fault.
func (e *endpoint) fail(err error) error {
	err = explain(err)
	if !isServerFault(err) {
		return err
	}
	e.isDown.Store(true)
	go closeAll(e.takeAllIdle()) // If the Query Server restarted, every idle session is stale.
	return fmt.Errorf("%s: %w", e.url, err)
}

// isServerFault reports whether another Query Server might succeed.
func isServerFault(err error) bool {
	kind := KindOf(err)
	return kind != Schema && !kind.IsDataFault()
}

func (e *endpoint) takeIdle() *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.idle) > 0 {
		s := e.idle[len(e.idle)-1]
		e.idle = e.idle[:len(e.idle)-1]
		if time.Since(s.lastUsed) < maxIdle {
			return s
		}
		go s.close()
	}
	return nil
}

func (e *endpoint) putIdle(s *session) {
	s.lastUsed = time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.idle = append(e.idle, s)
}

func (e *endpoint) takeAllIdle() []*session {
	e.mu.Lock()
	defer e.mu.Unlock()
	idle := e.idle
	e.idle = nil
	return idle
}

func closeAll(sessions []*session) {
	var closing sync.WaitGroup
	for _, s := range sessions {
		closing.Go(s.close)
	}
	closing.Wait()
}
