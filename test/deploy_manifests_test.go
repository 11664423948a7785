//go:build integration && deploy

package test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"ams-consumer/internal/stream"
)

func TestKustomizeBuildsResourcesThatFitTogether(t *testing.T) {
	t.Parallel()
	type metadata struct {
		Name   string
		Labels map[string]string
	}
	type resource struct {
		Kind     string
		Metadata metadata
		Spec     struct {
			JobLabel string                `yaml:"jobLabel"`
			Target   struct{ Name string } `yaml:"scaleTargetRef"`
			Selector struct {
				Labels map[string]string `yaml:"matchLabels"`
			}
			Template struct {
				Metadata metadata
				Spec     struct {
					Grace   int `yaml:"terminationGracePeriodSeconds"`
					Volumes []struct {
						ConfigMap metadata `yaml:"configMap"`
					}
				}
			}
		}
	}
	built, warnings := deployToolOutput(t, "", "kustomize", "build", "deploy/kubernetes")
	if warnings != "" {
		t.Errorf("kustomize warns: %s", warnings)
	}
	byKind := map[string]resource{}
	for document := range strings.SplitSeq(built, "\n---\n") {
		var r resource
		must(t, yaml.Unmarshal([]byte(document), &r))
		byKind[r.Kind] = r
	}

	pod := byKind["Deployment"].Spec.Template
	for _, kind := range []string{"Deployment", "PodDisruptionBudget", "PodMonitor"} {
		selector := byKind[kind].Spec.Selector.Labels
		if len(selector) == 0 {
			t.Errorf("there is no %s with a selector", kind)
		}
		for label, value := range selector {
			if pod.Metadata.Labels[label] != value {
				t.Errorf("the %s selects %s=%s, and the pods have %v", kind, label, value, pod.Metadata.Labels)
			}
		}
	}
	wantValue(t, "the scrape job", pod.Metadata.Labels[byKind["PodMonitor"].Spec.JobLabel], "ams-consumer")
	wantValue(t, "the scaled Deployment", byKind["ScaledObject"].Spec.Target.Name, byKind["Deployment"].Metadata.Name)
	wantValue(t, "the mounted ConfigMap", pod.Spec.Volumes[0].ConfigMap.Name, byKind["ConfigMap"].Metadata.Name)
	wantValue(t, "the PrometheusRule", byKind["PrometheusRule"].Metadata.Name, "ams-consumer")
	if grace := time.Duration(pod.Spec.Grace) * time.Second; grace < 2*stream.ShutdownDrain {
		t.Errorf("a grace period of %s leaves too little after a drain of %s", grace, stream.ShutdownDrain)
	}
}

func TestComposeFileIsValidAndScalable(t *testing.T) {
	t.Parallel()
	var project struct {
		Services map[string]struct {
			ContainerName string `json:"container_name"`
			Healthcheck   struct{ Test []string }
			Volumes       []struct{ Source string }
			Ports         []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	config, _ := deployToolOutput(t, "", "docker-compose", "config", "--format", "json")
	must(t, json.Unmarshal([]byte(config), &project))
	for name, service := range project.Services {
		if len(service.Healthcheck.Test) == 0 && name != "setup" { // Others wait for setup's exit status.
			t.Errorf("%s has no health check", name)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	consumer, ok := project.Services["consumer"]
	if !ok {
		t.Fatal("there is no service named consumer")
	}
	if consumer.ContainerName != "" {
		t.Errorf("consumer cannot be scaled with the fixed name %q", consumer.ContainerName)
	}
	if len(consumer.Ports) > 0 {
		t.Errorf("consumer cannot be scaled with the published ports %+v", consumer.Ports)
	}
}
