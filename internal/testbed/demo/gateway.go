package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"ams-consumer/internal/collector"
	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

// postThroughGateway starts a gateway, posts it one series as an Ambari daemon would, and stops it.
func postThroughGateway(ctx context.Context, binary harness.Binary) error {
	address := localstack.Address(localstack.FreePort(0))
	fmt.Printf("\n# Start the gateway\n$ ams-consumer gateway --gateway-listen %s &\n", address)
	gateway, err := binary.StartGateway(address)
	if err != nil {
		return err
	}
	defer gateway.Kill()
	if err := gateway.AwaitReady(ctx); err != nil {
		return fmt.Errorf("%w\n%s", err, gateway.Log())
	}

	const series = `{"metrics":[{"metricname":"hello","appid":"demo","hostname":"dev1","metrics":{"%d":42}}]}`
	body := fmt.Sprintf(series, time.Now().UnixMilli())
	if err := showPost(ctx, "http://"+address+collector.MetricsPath, body); err != nil {
		return fmt.Errorf("%w\n%s", err, gateway.Log())
	}
	return gateway.Terminate()
}

// showPost prints a POST and its reply, which must be 200.
func showPost(ctx context.Context, url, body string) error {
	fmt.Printf("\n# Send a series by HTTP, as Ambari's daemons do\n> POST %s\n> %s\n", url, body)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	fmt.Printf("< %s %s\n", response.Status, reply)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the gateway answered %s", response.Status)
	}
	return nil
}
