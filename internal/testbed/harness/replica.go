// Package harness drives the built binary from outside, and makes load for it. It serves the demo, the black-box
// tests and the benchmark.
package harness

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"ams-consumer/internal/retry"
	"ams-consumer/internal/testbed/localstack"
)

// Binary is ams-consumer with some settings, given as NAME=value variables.
type Binary struct {
	Path string
	Env  []string
	// Stderr, if set, gets a service's log in place of Replica.Log.
	Stderr *os.File
}

// On returns the binary at path, pointed at a stack.
func On(path string, stack *localstack.Stack) Binary {
	return Binary{Path: path}.With("kafka-brokers", stack.Kafka.Broker).With("phoenix-url", stack.QueryServer.URL)
}

// With returns a copy with one more setting, which a flag overrules.
func (b Binary) With(flag, value string) Binary {
	variable := "AMS_CONSUMER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	return b.WithVariable(variable, value)
}

// WithVariable returns a copy with one more environment variable, which overrules an earlier one of that name.
func (b Binary) WithVariable(name, value string) Binary {
	b.Env = append(slices.Clone(b.Env), name+"="+value)
	return b
}

// Command returns a command that sees none of this process's variables.
func (b Binary) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := localstack.Command(ctx, b.Path, args...)
	cmd.Env = append([]string{}, b.Env...)
	return cmd
}

// Replica is a running `ams-consumer run` or `ams-consumer gateway`.
type Replica struct {
	// Address is where it listens.
	Address string
	cmd     *exec.Cmd
	exited  chan struct{}
	log     logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// Start runs a replica, and does not wait for it to be ready.
func (b Binary) Start(flags ...string) (*Replica, error) {
	address := localstack.Address(localstack.FreePort(0))
	return b.start(address, append([]string{"run", "--listen", address}, flags...))
}

// StartGateway runs a gateway on an address, and does not wait for it to be ready.
func (b Binary) StartGateway(address string, flags ...string) (*Replica, error) {
	return b.start(address, append([]string{"gateway", "--gateway-listen", address}, flags...))
}

func (b Binary) start(address string, args []string) (*Replica, error) {
	r := &Replica{Address: address, exited: make(chan struct{})}
	r.cmd = b.Command(context.Background(), args...)
	r.cmd.Stdout = &r.log
	r.cmd.Stderr = &r.log
	if b.Stderr != nil {
		r.cmd.Stderr = b.Stderr
	}
	if err := r.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = r.cmd.Wait() // Terminate reads the status.
		close(r.exited)
	}()
	return r, nil
}

// PID returns the process id.
func (r *Replica) PID() int { return r.cmd.Process.Pid }

// Log returns all that the replica has written.
func (r *Replica) Log() string {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	return r.log.text.String()
}

// HasExited reports whether the process has ended.
func (r *Replica) HasExited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// Kill is kill -9.
func (r *Replica) Kill() {
	_ = r.cmd.Process.Kill() // It fails only if the process has ended.
	<-r.exited
}

// Terminate sends SIGTERM, and fails unless the replica exits 0 in time.
func (r *Replica) Terminate() error {
	const patience = 20 * time.Second
	if err := r.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-r.exited:
	case <-time.After(patience):
		r.Kill()
		return fmt.Errorf("the replica still ran %s after SIGTERM", patience)
	}
	if !r.cmd.ProcessState.Success() {
		return fmt.Errorf("after SIGTERM: %s", r.cmd.ProcessState)
	}
	return nil
}

// Get returns the status and body of a route, or 0 and the error.
func (r *Replica) Get(route string) (int, string) {
	client := &http.Client{Timeout: time.Minute}
	response, err := client.Get("http://" + r.Address + route)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(body)
}

// AwaitReady waits for /readyz to say 200.
func (r *Replica) AwaitReady(ctx context.Context) error {
	return Await(ctx, func() error {
		if status, body := r.Get("/readyz"); status != http.StatusOK {
			return fmt.Errorf("/readyz is %d: %s", status, body)
		}
		return nil
	})
}

// Metric sums the samples of a Prometheus metric that have all of labels, each like `outcome="stored"`. The name
// leaves out the prefix ams_consumer_. A failed scrape is an error, and so is a page with no such sample.
func (r *Replica) Metric(name string, labels ...string) (float64, error) {
	status, page := r.Get("/metrics")
	if status != http.StatusOK {
		return 0, fmt.Errorf("scraping %s%v: /metrics is %d: %s", name, labels, status, page)
	}
	sum := 0.0
	isExported := false
	for line := range strings.Lines(page) {
		if !isSampleOf(line, name, labels) {
			continue
		}
		fields := strings.Fields(line)
		value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
		if err != nil {
			return 0, fmt.Errorf("reading the sample %q: %w", line, err)
		}
		sum += value
		isExported = true
	}
	if !isExported {
		return 0, fmt.Errorf("/metrics has no sample of %s%v", name, labels)
	}
	return sum, nil
}

// isSampleOf reports whether a line of /metrics is a sample of this metric that has all of labels.
func isSampleOf(line, name string, labels []string) bool {
	nameEnd := strings.IndexAny(line, " {")
	if nameEnd < 0 || strings.TrimPrefix(line[:nameEnd], "ams_consumer_") != name {
		return false
	}
	for _, label := range labels {
		if !strings.Contains(line[nameEnd:], label) {
			return false
		}
	}
	return true
}

// Await calls condition until it returns nil. If ctx ends first, it returns condition's last error.
func Await(ctx context.Context, condition func() error) error {
	for {
		err := condition()
		if err == nil || !retry.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
}
