//go:build integration && chaos

package test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"ams-consumer/internal/testbed/harness"
	"ams-consumer/internal/testbed/localstack"
)

// underLoad runs a fault against a busy replica, and then verifies that every series is stored.
func underLoad(t *testing.T, fault func(*scenario, *harness.Replica)) {
	s := newScenario(t, 3)
	replica := s.start("--phoenix-timeout", "10s")
	stop := s.keepLoading()
	s.awaitMetric(replica, 200, "messages_total")
	fault(s, replica)
	s.awaitMetric(replica, s.metric(replica, "messages_total")+200, "messages_total")
	stop()
	s.verify()
	s.awaitReady(replica)
}

func killAndRestart(t *testing.T, server *localstack.Server, cause string) {
	underLoad(t, func(s *scenario, replica *harness.Replica) {
		server.Kill()
		defer func() { must(t, server.Start(t.Context())) }()
		s.awaitUnready(replica, cause)
	})
}

func TestKafkaKilled(t *testing.T) { killAndRestart(t, stack.Kafka.Server, "kafka") }

func TestHBaseKilled(t *testing.T) { killAndRestart(t, stack.HBase, "phoenix") }

func TestHBaseFrozen(t *testing.T) {
	underLoad(t, func(s *scenario, replica *harness.Replica) {
		stack.HBase.Freeze()
		defer stack.HBase.Thaw()
		s.awaitUnready(replica, "no reply within")
		s.awaitMetric(replica, 1, "write_errors_total")
	})
}

func TestRandomFaults(t *testing.T) {
	const faultCount = 57
	random := rand.New(rand.NewPCG(*seed, 0))
	pause := func(limit time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(limit)))) }
	second, err := secondQueryServer()
	must(t, err)
	s := newScenario(t, 6)
	p := newProxy(t, stack.QueryServer.URL)
	s.binary = s.binary.With("phoenix-url", p.url).With("phoenix-timeout", "5s")
	s.start()
	s.start("--phoenix-url", p.url+","+second.URL)
	stop := s.keepLoading()
	posted := s.keepPosting()

	anyReplica := func() *harness.Replica { return s.replicas[random.IntN(len(s.replicas))] }
	restart := func(server *localstack.Server) func() {
		return func() {
			server.Kill()
			must(t, server.Start(t.Context()))
		}
	}
	freeze := func(server *localstack.Server) func() {
		return func() {
			server.Freeze()
			pause(4 * time.Second)
			server.Thaw()
		}
	}
	killReplica := func() {
		s.kill(anyReplica())
		s.launch()
	}
	scale := func() {
		if len(s.replicas) <= 1+random.IntN(3) {
			s.launch()
			return
		}
		replica := anyReplica()
		s.awaitMetric(replica, 1, "build_info") // A replica that serves /metrics also handles signals.
		s.terminate(replica)
	}
	harmRequest := func() {
		f := wireFaults[random.IntN(len(wireFaults))]
		await(t, p.injectOnce(f.request, f.harm))
	}
	// The noise has a minute of its own, and names that no other series has.
	noisy := newScenario(t, 0)
	noise := 0
	noisyProducer := func() {
		const burst = 3000
		first := noise
		noise += burst
		s.publishAll(noisy.flood("noisy", burst, func(i int) names {
			id := fmt.Sprint(noisy.name, ".request", first+i)
			return names{metric: id, app: "noisy", host: id}
		}))
	}
	briefOutage := func() {
		p.inject(outage)
		pause(3 * time.Second)
		p.heal()
	}
	faults := map[string]struct {
		weight int
		strike func()
	}{
		"kill -9 a replica":       {8, killReplica},
		"kill the gateway":        {4, posted.killGateway},
		"a noisy producer":        {3, noisyProducer},
		"scale":                   {8, scale},
		"harm a request":          {14, harmRequest},
		"502 for a while":         {4, briefOutage},
		"freeze HBase":            {3, freeze(stack.HBase)},
		"freeze Kafka":            {3, freeze(stack.Kafka.Server)},
		"freeze the Query Server": {3, freeze(stack.QueryServer.Server)},
		"kill Kafka":              {3, restart(stack.Kafka.Server)},
		"kill the Query Server":   {3, restart(stack.QueryServer.Server)},
		"kill HBase":              {1, restart(stack.HBase)},
	}
	// The faults come from a shuffled deck, so that every kind strikes whatever the seed.
	var deck []string
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		deck = append(deck, slices.Repeat([]string{name}, faults[name].weight)...)
	}
	if len(deck) < faultCount {
		t.Fatalf("the deck has %d faults, want %d", len(deck), faultCount)
	}
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	for i, name := range deck {
		pause(2 * time.Second)
		t.Logf("seed %d, fault %d: %s", *seed, i+1, name)
		faults[name].strike()
	}
	stop()
	posted.verify()
	s.verify()
	wantValue(t, "the noisy producer's rows under their names", len(noisy.records()), noise)
}
