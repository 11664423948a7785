// Command bench measures the built binary on the local stack, beside the release, the collector's JDBC path and the
// most that Phoenix takes through the same driver. It needs Linux, and a machine that is otherwise idle.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

var (
	runs   = flag.Int("runs", 5, "timed runs of each writer")
	rounds = flag.Int("rounds", 10, "rounds of 20,000 rows in a run")
	page   = flag.String("page", "", "a page whose figures and chart to rewrite, such as docs/performance.md")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	stack, err := localstack.Start(ctx, localstack.Options{Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer stack.Close()
	b, err := newBench(ctx, stack, harness.On("bin/ams-consumer", stack))
	if err != nil {
		return err
	}
	defer b.close()

	var r results
	measures := []func(context.Context, *results) error{b.throughput, b.freshness, b.largeBacklog, b.newNames}
	for _, measure := range measures {
		if err := measure(ctx, &r); err != nil {
			return err
		}
	}
	fmt.Print(r.figures(), "\n", r.sizing())
	folder := "bin"
	if *page != "" {
		folder = filepath.Dir(*page)
		if err := rewrite(*page, map[string]string{"figures": r.figures(), "sizing": r.sizing()}); err != nil {
			return err
		}
	}
	chart := filepath.Join(folder, "throughput.svg")
	progress("the chart is %s", chart)
	return os.WriteFile(chart, []byte(r.chart()), 0o644)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }
