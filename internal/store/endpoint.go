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
	// doubtTicket is nil unless the login is SPNEGO.
	doubtTicket func(host string) bool
	// cookies keep Avatica 1.20 and later from holding a new HTTP session for each request.
	cookies http.CookieJar
	timeout time.Duration
	isDown  atomic.Bool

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
	for _, cookie := range e.cookies.Cookies(e.url) {
		request.AddCookie(cookie)
	}
	response, err := e.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	e.cookies.SetCookies(e.url, response.Cookies())
	return response, nil
}

// explainForeignReply gives the error for a reply that Avatica's own handler did not write. Such a reply is also how a
// Query Server with a new Kerberos key refuses an older ticket, with a status that depends on its Jetty.
func (e *endpoint) explainForeignReply(status int) error {
	isRefusal := status == http.StatusUnauthorized || status == http.StatusForbidden
	mayBlameTicket := isRefusal || status == http.StatusNotFound || status == http.StatusInternalServerError
	hint := ""
	if mayBlameTicket && e.doubtTicket != nil {
		e.doubtTicket(e.url.Hostname())
		hint = ": if this lasts, the Query Server's keytab may lack the key that the KDC has for it"
	}
	if isRefusal {
		return errorf(Unauthorized, "login refused with HTTP %d %s: check --phoenix-auth and its credentials",
			status, http.StatusText(status))
	}
	return errorf(Unavailable, "HTTP %d %s, and not an Avatica protobuf reply%s", status, http.StatusText(status), hint)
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
