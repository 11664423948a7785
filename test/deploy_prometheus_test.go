//go:build integration && deploy

package test

import (
	"encoding/json"
	"errors"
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
		{"a reload was refused", []int{9000, 9000, 9000}, "reload", "1x8", 3},
		{"rollups cannot be repaired", []int{9000, 9000, 9000}, "rollups", "1x8", 3},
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

type dashboardPanel struct {
	Type, Title string
	Targets     []struct{ Expr string }
}

func dashboardPanels(t *testing.T) []dashboardPanel {
	t.Helper()
	return decode[struct{ Panels []dashboardPanel }](t, repositoryText(t, "deploy/grafana/dashboard.json")).Panels
}

// dashboardVariables gives the dashboard's variables the values that they have when it is opened.
var dashboardVariables = strings.NewReplacer(
	"$job", "ams-consumer", "$gateway", "ams-consumer-gateway", "$cluster", ".*", "$namespace", ".*",
	"$__rate_interval", "1m",
)

func TestDashboardGivesTheTimeToCatchUp(t *testing.T) {
	t.Parallel()
	panels := dashboardPanels(t)
	index := slices.IndexFunc(panels, func(p dashboardPanel) bool { return p.Title == "Time to catch up" })
	if index < 0 {
		t.Fatal("the dashboard has no time to catch up")
	}
	query := "round(" + dashboardVariables.Replace(panels[index].Targets[0].Expr) + ")"
	const notShrinking = -1
	for _, c := range []struct {
		name string
		// messages and seconds are the lag, 5 s apart.
		messages, seconds string
		want              int
	}{
		{name: "idle", messages: "0x60", seconds: "0x60", want: 0},
		{name: "keeping up", messages: "3x60", seconds: "1x60", want: 0},
		{name: "6000 left at 10 a second", messages: "9000-50x60", seconds: "900x60", want: 600},
		{name: "stuck", messages: "9000x60", seconds: "900+5x60", want: notShrinking},
		{name: "falling behind", messages: "9000+50x60", seconds: "900x60", want: notShrinking},
	} {
		t.Run(c.name, func(t *testing.T) {
			ruleTest := fmt.Sprintf(`tests:
  - interval: 5s
    input_series:
      - {series: 'ams_consumer_lag_messages{job="ams-consumer", instance="a"}', values: %[1]s}
      - {series: 'ams_consumer_lag_messages{job="ams-consumer", instance="b"}', values: %[1]s}
      - {series: 'ams_consumer_lag_seconds{job="ams-consumer", instance="a"}', values: %s}
    promql_expr_test:
      - {expr: %q, eval_time: 5m, exp_samples: [{labels: "{}", value: %d}]}
`, c.messages, c.seconds, query, c.want)
			deployToolOutput(t, "", "promtool", "test", "rules", fileForTool(t, "catch-up.yaml", ruleTest))
		})
	}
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

	text := repositoryText(t, "deploy/grafana/dashboard.json")
	queries := []string{scalingQuery(t)}
	// Each variable must offer one job, or a gateway could be shown as a replica.
	for _, metric := range distinctMatches(t, `label_values\((\w+), job\)`, text) {
		queries = append(queries, fmt.Sprintf("count(count by (job) (%s)) == 1", metric))
	}
	for _, panel := range dashboardPanels(t) {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			// A fallback would hide a query that finds nothing.
			queries = append(queries, strings.TrimSuffix(dashboardVariables.Replace(target.Expr), " or vector(0)"))
		}
	}

	prometheus := startPrometheus(t, replica.Address, gateway.Address)
	eventually(t, func() error { return yieldsNumbers(prometheus, "sum(up) == 2") })
	s.load(1) // A quantile needs work between two scrapes.
	response, err := http.Post("http://"+gateway.Address+collector.MetricsPath, "application/json", http.NoBody)
	must(t, err)
	must(t, response.Body.Close())
	unanswered := queries
	eventually(t, func() error {
		var failed []string
		var failures []error
		for _, query := range unanswered {
			if err := yieldsNumbers(prometheus, query); err != nil {
				failed = append(failed, query)
				failures = append(failures, err)
			}
		}
		unanswered = failed
		return errors.Join(failures...)
	})
	t.Logf("checked %d queries", len(queries))
}
