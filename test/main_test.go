//go:build integration

package test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	_ "github.com/apache/calcite-avatica-go/v5"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

var (
	seed         = flag.Uint64("seed", 1, "seed of the random faults")
	kafkaVersion = flag.String("kafka", "", "Kafka release to run instead of the default")
)

// The whole run shares these. A test that disturbs a server or a table must not call t.Parallel.
var (
	stack  *localstack.Stack
	binary harness.Binary
	// phoenix reads and writes without any of the product's code.
	phoenix *sql.DB
)

// The conformance cases are from 2025.
const longTTL = "7300d"

func TestMain(m *testing.M) {
	flag.Parse()
	if err := runOnStack(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnStack(m *testing.M) (err error) {
	ctx := context.Background()
	stack, err = localstack.Start(ctx, localstack.Options{Progress: os.Stdout, Kafka: localstack.KafkaOptions{
		Version: *kafkaVersion,
	}})
	if err != nil {
		return err
	}
	defer stack.Close()
	path := filepath.Join(stack.Dir, "ams-consumer")
	if output, err := exec.Command("go", "build", "-o", path, "../cmd/consumer").CombinedOutput(); err != nil {
		return fmt.Errorf("building the binary: %w\n%s", err, output)
	}
	binary = harness.On(path, stack)
	if err := createTables(ctx); err != nil {
		return err
	}
	if phoenix, err = sql.Open("avatica", stack.QueryServer.URL+"?frameMaxSize=5000"); err != nil {
		return err
	}
	defer phoenix.Close()
	phoenix.SetMaxIdleConns(0) // Tests restart the Query Server.
	m.Run()
	return nil
}

func createTables(ctx context.Context) error {
	if output, err := binary.Command(ctx, "setup", "--record-ttl", longTTL, "--transient-ttl", longTTL).CombinedOutput(); err != nil {
		return fmt.Errorf("setup: %w\n%s", err, output)
	}
	return nil
}
