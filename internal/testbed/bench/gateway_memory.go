package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/timeline"
)

const (
	keptConnections = 5000
	// connectionsAtOnce is how many of the kept connections have a request in hand at any time.
	connectionsAtOnce = 50
	largeBodies       = 10
)

// gatewayMemory is the gateway's peak memory under each load.
type gatewayMemory struct {
	connectionsMiB float64
	// alone and withConnections are the large bodies without and with the kept connections.
	alone, withConnections burst
}

// burst is what became of the large bodies, posted at once.
type burst struct {
	peakMiB  float64
	accepted int
}

// measureGatewayMemory runs no consumer, because the gateway's memory does not depend on one.
func (b *bench) measureGatewayMemory(ctx context.Context) (m gatewayMemory, err error) {
	t, err := b.newTopic(ctx, standardPartitions)
	if err != nil {
		return m, err
	}
	defer t.kafka.Close()
	large := b.largestBody()

	// The kernel's peak never falls, so the large bodies alone get a process of their own.
	progress("%d large bodies", largeBodies)
	first, err := t.startGateway(ctx)
	if err != nil {
		return m, err
	}
	m.alone, err = first.postAtOnce(ctx, large)
	first.Kill()
	if err != nil {
		return m, err
	}

	progress("%d kept connections", keptConnections)
	second, err := t.startGateway(ctx)
	if err != nil {
		return m, err
	}
	defer second.Kill()
	kept := make(connections, keptConnections)
	defer kept.close()
	bodies := bodiesOf(b.workload(1))
	err = kept.requestOnEach(ctx, func(i int) (*http.Request, error) {
		return second.newPOST(ctx, bodies[i%len(bodies)])
	})
	if err != nil {
		return m, fmt.Errorf("%w\n%s", err, second.Log())
	}
	m.connectionsMiB, err = harness.PeakMiB(second.PID())
	if err != nil {
		return m, err
	}

	progress("%d large bodies beside them", largeBodies)
	m.withConnections, err = second.postAtOnce(ctx, large)
	if err != nil {
		return m, err
	}
	// The figures count only if the gateway has kept every connection, so each must answer once more.
	return m, kept.requestOnEach(ctx, func(int) (*http.Request, error) {
		return http.NewRequestWithContext(ctx, http.MethodGet, "http://"+second.Address+"/healthz", nil)
	})
}

// largestBody returns as many standard series as a body may hold, padded with spaces to exactly the limit.
func (b *bench) largestBody() string {
	const ampleRounds = 10
	var all []string
	size := len(timeline.Wrap())
	for series := range b.workload(ampleRounds).Series() {
		text := series.JSON()
		size += len(text) + len(",")
		if size > timeline.MaxMessageBytes {
			break
		}
		all = append(all, text)
	}
	body := timeline.Wrap(all...)
	return body + strings.Repeat(" ", timeline.MaxMessageBytes-len(body))
}

// postAtOnce posts largeBodies copies of a body. One that gets no 200 is a missed target, and no error.
func (g *gateway) postAtOnce(ctx context.Context, body string) (burst, error) {
	var accepted atomic.Int64
	var requests sync.WaitGroup
	start := time.Now()
	for range largeBodies {
		requests.Go(func() {
			if err := g.post(ctx, body); err != nil {
				progress("a large body failed after %.1f s: %v", time.Since(start).Seconds(), err)
				return
			}
			accepted.Add(1)
		})
	}
	requests.Wait()
	if err := ctx.Err(); err != nil {
		return burst{}, err
	}
	progress("the last reply came after %.1f s", time.Since(start).Seconds())
	peakMiB, err := harness.PeakMiB(g.PID())
	if err != nil {
		return burst{}, fmt.Errorf("%w\n%s", err, g.Log())
	}
	return burst{peakMiB: peakMiB, accepted: int(accepted.Load())}, nil
}

// connections are driven by hand, because an http.Client would reuse a few and silently replace one that has closed.
type connections []net.Conn

func (all connections) close() {
	for _, conn := range all {
		if conn != nil {
			conn.Close()
		}
	}
}

// requestOnEach fails unless every connection's request gets 200. It opens a connection just before its first
// request, because the gateway times out one that starts with silence.
func (all connections) requestOnEach(ctx context.Context, newRequest func(i int) (*http.Request, error)) error {
	requests, ctx := errgroup.WithContext(ctx)
	requests.SetLimit(connectionsAtOnce)
	for i := range all {
		requests.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			request, err := newRequest(i)
			if err != nil {
				return err
			}
			if all[i] == nil {
				all[i], err = new(net.Dialer).DialContext(ctx, "tcp", request.URL.Host)
				if err != nil {
					return err
				}
			}
			if err := roundTrip(all[i], request); err != nil {
				return fmt.Errorf("%s on kept connection %d: %w", request.Method, i, err)
			}
			return nil
		})
	}
	return requests.Wait()
}

func roundTrip(conn net.Conn, request *http.Request) error {
	if err := conn.SetDeadline(time.Now().Add(requestTimeout)); err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return expectOK(response)
}

func (m gatewayMemory) addTo(t *targets) {
	const maxMiB = 256
	connections := english.Sprintf("%d kept connections", keptConnections)
	bodies := fmt.Sprintf("%d bodies of %d MiB at once", largeBodies, timeline.MaxMessageBytes>>20)
	t.atMost("Peak memory, "+connections, m.connectionsMiB, maxMiB, "%.0f MiB")
	t.atMost("Peak memory, "+bodies, m.alone.peakMiB, maxMiB, "%.0f MiB")
	t.atMost("Peak memory, both together", m.withConnections.peakMiB, maxMiB, "%.0f MiB")
	result := fmt.Sprintf("%d and %d", m.alone.accepted, m.withConnections.accepted)
	isMet := min(m.alone.accepted, m.withConnections.accepted) == largeBodies
	t.add("Large bodies that got 200, alone and together", result, fmt.Sprint("all ", largeBodies), isMet)
}
