// Command bench measures the built binary on the local stack, in sections that each set their results beside a
// baseline and their targets. It needs Linux, and a machine that is otherwise idle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

var (
	runs   = flag.Int("runs", 15, "timed runs of each writer")
	rounds = flag.Int("rounds", 10, "rounds of 20,000 rows in a run")
	only   = flag.String("only", "", "a comma list of the sections to run, instead of all of them")
	page   = flag.String("page", "", "a page in which to rewrite those sections' figures, such as docs/performance.md")
)

// section is a group of measurements that needs no other group to have run.
type section struct {
	name    string
	measure func(*bench, context.Context) (report, error)
}

// sections run in this order.
var sections = []section{
	{name: "consumer", measure: (*bench).consumerSection},
	{name: "names", measure: (*bench).namesSection},
	{name: "gateway", measure: (*bench).gatewaySection},
	{name: "rollups", measure: (*bench).rollupsSection},
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	chosen, err := chooseSections(*only)
	if err != nil {
		return err
	}
	if min(*runs, *rounds) < 1 {
		return errors.New("-runs and -rounds must be at least 1")
	}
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

	for _, s := range chosen {
		progress("section %s", s.name)
		start := time.Now()
		found, err := s.measure(b, ctx)
		if err != nil {
			return fmt.Errorf("section %s: %w", s.name, err)
		}
		progress("section %s took %s", s.name, time.Since(start).Round(time.Second))
		// Each report is delivered at once, so that a later section's failure does not lose it.
		if err := found.deliver(*page); err != nil {
			return err
		}
	}
	return nil
}

// chooseSections returns the sections in a comma list, or all of them if the list is empty.
func chooseSections(list string) ([]section, error) {
	if list == "" {
		return sections, nil
	}
	wanted := strings.Split(list, ",")
	var known []string
	var chosen []section
	for _, s := range sections {
		known = append(known, s.name)
		if slices.Contains(wanted, s.name) {
			chosen = append(chosen, s)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-only names the section %q, expected one of %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...) }
