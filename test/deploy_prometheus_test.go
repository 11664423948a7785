//go:build integration && deploy

package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"ams-consumer/internal/collector"
	"ams-consumer/internal/testbed/localstack"
)

func TestAlertsPassPromtool(t *testing.T) {
	t.Parallel()
	deployToolOutput(t, "", "promtool", "check", "rules", "--lint-fatal", "deploy/prometheus/alerts.yaml")
	deployToolOutput(t, "", "promtool", "test", "rules", "deploy/prometheus/alerts_test.yaml")
	deployToolOutput(t, "", "promtool", "check", "config", "--syntax-only", "deploy/compose/prometheus.yaml")
}

func scalingQuery(t *testing.T) string {
	t.Helper()
	var object struct {
		Spec struct {
			Triggers []struct{ Metadata map[string]string }
		}
	}
	must(t, yaml.Unmarshal([]byte(repositoryText(t, "deploy/kubernetes/scaledobject.yaml")), &object))
	trigger := object.Spec.Triggers[0].Metadata
	if trigger["threshold"] != "1" {
		t.Fatalf("the threshold is %q, so the query does not give replicas", trigger["threshold"])
	}
	return trigger["query"]
}

func TestScalingQueryGivesReplicas(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name string
		// lags are seconds by partition. Two replicas export each, as when nobody owns it.
		lags []int
		// failures are one replica's samples of this component, 15 s apart, and 0 for the other's.
		component, failures string
		want                float64
	}{
		{"idle", []int{0, 0, 0}, "phoenix", "0x8", 0},
		{"somewhat behind", []int{15, 15, 15}, "phoenix", "0x8", 1.5},
		{"far behind asks only for the partitions", []int{9000, 9000, 9000}, "phoenix", "0x8", 3},
		{"one hot partition", []int{9000, 0, 0}, "phoenix", "0x8", 1},
		{"Phoenix is down", []int{9000, 9000, 9000}, "phoenix", "1x8", 0},
		{"Phoenix comes and goes", []int{9000, 9000, 9000}, "phoenix", "1x6 0 0", 0},
		{"Phoenix is back", []int{9000, 9000, 9000}, "phoenix", "1 1 0x6", 3},
		{"dead letters cannot be written", []int{9000, 9000, 9000}, "dead_letters", "1x8", 0},
		{"a collector is down", []int{9000, 9000, 9000}, "collector", "1x8", 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			var series strings.Builder
			add := func(name, labels, values string) {
				const line = "      - {series: 'ams_consumer_%s{job=\"ams-consumer\", %s}', values: %s}\n"
				fmt.Fprintf(&series, line, name, labels, values)
			}
			for partition, lag := range c.lags {
				for _, replica := range []string{"a", "b"} {
					labels := fmt.Sprintf(`topic="t", partition="%d", instance=%q`, partition, replica)
					add("lag_seconds", labels, fmt.Sprintf("%dx8", lag))
				}
			}
			add("failing", fmt.Sprintf(`component=%q, instance="a"`, c.component), c.failures)
			add("failing", `component="phoenix", instance="b"`, "0x8")
			// A gateway's failure says nothing of the replicas, so no case may heed it.
			const gatewayFailing = `ams_consumer_failing{job="ams-consumer-gateway", component="kafka"}`
			fmt.Fprintf(&series, "      - {series: '%s', values: 1x8}\n", gatewayFailing)
			ruleTest := fmt.Sprintf(`tests:
  - interval: 15s
    input_series:
%s    promql_expr_test:
      - {expr: %q, eval_time: 2m, exp_samples: [{labels: "{}", value: %v}]}
`, &series, scalingQuery(t), c.want)
			deployToolOutput(t, "", "promtool", "test", "rules", fileForTool(t, "scaling.yaml", ruleTest))
		})
	}
}

// startPrometheus scrapes one replica and one gateway on loopback, and returns its own address.
func startPrometheus(t *testing.T, replica, gateway string) string {
	t.Helper()
	address := localstack.Address(localstack.FreePort(0))
	config := fileForTool(t, "prometheus.yaml", fmt.Sprintf(`global: {scrape_interval: 1s}
scrape_configs:
  - {job_name: ams-consumer, static_configs: [{targets: [%q]}]}
  - {job_name: ams-consumer-gateway, static_configs: [{targets: [%q]}]}
`, replica, gateway))
	var log strings.Builder
	server := deployTool(t.Context(), t, "prometheus",
		"--config.file", config, "--web.listen-address", address, "--storage.tsdb.path", t.TempDir())
	server.Stderr = &log
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Wait() // The test's context kills Prometheus, so its status says nothing.
		if t.Failed() {
			t.Logf("log of Prometheus:\n%s", &log)
		}
	})
	return address
}

// yieldsNumbers fails unless a query has results, and none is NaN.
func yieldsNumbers(prometheus, query string) error {
	response, err := http.PostForm("http://"+prometheus+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	type sample struct{ Value [2]json.RawMessage }
	var reply struct {
		Error string
		Data  struct{ Result []sample }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return fmt.Errorf("%s: %s: %w", query, response.Status, err)
	}
	isNaN := func(s sample) bool { return string(s.Value[1]) == `"NaN"` }
	results := reply.Data.Result
	if len(results) == 0 {
		return fmt.Errorf("%s gives no result (error: %q)", query, reply.Error)
	}
	if slices.ContainsFunc(results, isNaN) {
		return fmt.Errorf("%s gives NaN: %s", query, results)
	}
	return nil
}

func TestPrometheusAnswersEveryDashboardQuery(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	// As in the shipped configs. Without it the dashboard has no line for the largest app.
	s.binary = s.binary.With("max-names-per-app", "200000")
	replica := s.startWithEveryMetric()
	_, page := replica.Get("/metrics")
	deployToolOutput(t, page, "promtool", "check", "metrics")
	gateway := s.startScrapedGateway()
	_, page = gateway.Get("/metrics")
	deployToolOutput(t, page, "promtool", "check", "metrics")

	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	text := repositoryText(t, "deploy/grafana/dashboard.json")
	must(t, json.Unmarshal([]byte(text), &dashboard))
	queries := []string{scalingQuery(t)}
	// Each variable must offer one job, or a gateway could be shown as a replica.
	for _, metric := range distinctMatches(t, `label_values\((\w+),`, text) {
		queries = append(queries, fmt.Sprintf("count(count by (job) (%s)) == 1", metric))
	}
	variables := strings.NewReplacer("$job", "ams-consumer", "$gateway", "ams-consumer-gateway", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			// A fallback would hide a query that finds nothing.
			queries = append(queries, strings.TrimSuffix(variables.Replace(target.Expr), " or vector(0)"))
		}
	}

	prometheus := startPrometheus(t, replica.Address, gateway.Address)
	eventually(t, func() error { return yieldsNumbers(prometheus, "sum(up) == 2") })
	s.load(1) // A quantile needs work between two scrapes.
	response, err := http.Post("http://"+gateway.Address+collector.MetricsPath, "application/json", http.NoBody)
	must(t, err)
	must(t, response.Body.Close())
	for _, query := range queries {
		eventually(t, func() error { return yieldsNumbers(prometheus, query) })
	}
	t.Logf("checked %d queries", len(queries))
}
