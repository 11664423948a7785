//go:build integration

package test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"ams-consumer/internal/offsets"
	"ams-consumer/internal/timeline"
)

// offsetsReset returns each partition's move, like "0: 2>5 skips 3 repeats 0".
func (s *scenario) offsetsReset(flags ...string) (moves []string) {
	s.t.Helper()
	output := s.succeed(append([]string{"offsets", "reset", "--format", "json"}, flags...)...)
	for _, m := range decode[offsets.Plan](s.t, output).Moves {
		from := "none"
		if m.From != nil {
			from = fmt.Sprint(*m.From)
		}
		moves = append(moves, fmt.Sprintf("%d: %s>%d skips %d repeats %d", m.Partition, from, m.To, m.Skipped, m.Repeated))
	}
	return moves
}

func TestOffsetsReset(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	now := time.Now()
	s.lagPublishAt(0, 0, now.Add(-3*time.Hour), now.Add(-2*time.Hour), now.Add(-time.Hour))
	s.lagPublishAt(1, 0, now.Add(-3*time.Hour))

	dry := s.command("offsets", "reset", "--to", "latest", "--dry-run")
	dry.wantExitStatus(t, 0)
	wantSubstring(t, "the warning", dry.stderr, "group "+s.name+" is new")
	wantSubstring(t, "the dry run", dry.stdout, "no offset was moved")
	wantValue(t, "to the end", s.offsetsReset("--to", "latest"),
		[]string{"0: none>3 skips 3 repeats 0", "1: none>1 skips 1 repeats 0"})
	wantValue(t, "to a time", s.offsetsReset("--to", "150m"),
		[]string{"0: 3>1 skips 0 repeats 2", "1: 1>1 skips 0 repeats 0"})
	wantValue(t, "to an offset", s.offsetsReset("--to", "2", "--partition", "0"), []string{"0: 1>2 skips 1 repeats 0"})

	for want, flags := range map[string][]string{
		"offset 3 is outside partition 1":  {"--to", "3"},
		"offset -1 is outside partition 0": {"--to=-1"},
		"has no partition 2":               {"--to", "earliest", "--partition", "2"},
		"is not earliest, latest":          {"--to", "yesterday"},
		"--to":                             {},
	} {
		refused := s.command(append([]string{"offsets", "reset"}, flags...)...)
		refused.wantExitStatus(t, 2)
		wantSubstring(t, "the refusal", refused.stderr, want)
	}
	wantValue(t, "to the start, after the refusals", s.offsetsReset("--to", "earliest"),
		[]string{"0: 2>0 skips 0 repeats 2", "1: 1>0 skips 0 repeats 1"})
	wantValue(t, "messages behind", s.behind(), 4)
}

func TestOffsetsResetAndLagNameEachReplica(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 2)
	s.launch()
	s.launch()
	eventually(t, func() error {
		lags, err := s.kafka.Lags(t.Context(), s.name, s.name)
		if err != nil {
			return err
		}
		if lags[0].Member.ID == lags[1].Member.ID {
			return errors.New("the replicas do not have a partition each")
		}
		return nil
	})
	members, err := s.kafka.Members(t.Context(), s.name)
	must(t, err)
	mustHaveLength(t, "members", members, 2)
	table := s.succeed("lag")
	refused := s.command("offsets", "reset", "--to", "latest")
	refused.wantExitStatus(t, 1)
	for _, member := range members {
		wantSubstring(t, "lag", table, member.ShortID())
		wantSubstring(t, "the refusal", refused.stderr, member.ShortID())
	}
	dry := s.command("offsets", "reset", "--to", "latest", "--dry-run")
	dry.wantExitStatus(t, 1)
	wantSubstring(t, "the dry run", dry.stdout, "WILL SKIP")
}

// This follows "Skip a backlog" in docs/runbook.md.
func TestRunbookSkipABacklog(t *testing.T) {
	t.Parallel()
	s := newScenario(t, 1)
	replica := s.start()
	s.load(1)
	s.awaitDrained()
	s.terminate(replica)
	skipped := timeline.Wrap(s.series(s.name+".skipped", s.name, "1"))
	s.publish(skipped, skipped)

	want := []string{fmt.Sprintf("0: %d>%d skips 2 repeats 0", loadHosts, loadHosts+2)}
	wantValue(t, "the dry run", s.offsetsReset("--to", "latest", "--dry-run"), want)
	wantValue(t, "the reset", s.offsetsReset("--to", "latest"), want)
	s.start()
	s.succeed("lag", "--max-lag", "60s")

	s.load(1)
	s.verify() // It fails on a row of the skipped metric.
}

// This follows "Restore and rewind" in docs/runbook.md. It is a part of TestRollups, which has the rollup tables.
func runbookRestoreAndRewind(t *testing.T) {
	s := newScenario(t, 1)
	s.useSite(keepingAll(siteKeys{}))
	s.binary = s.binary.With("rollups", "off").With("collector-version", "3")
	midnight := s.ownMidnight()
	metric := s.name + ".restored"
	replica := s.start()
	s.publish(timeline.Wrap(s.seriesFrom(metric, midnight+1000, "5")))
	s.awaitDrained()
	s.terminate(replica)

	// This is what a restore leaves: a message whose offset is committed, and whose row is not there.
	snapshot := time.Now().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(snapshot))
	s.publish(timeline.Wrap(s.seriesFrom(metric, midnight+minuteMillis, "7")))
	s.lagCommit(0, 2)
	lost := fmt.Sprintf("FROM METRIC_RECORD_UUID WHERE SERVER_TIME = %d", midnight+minuteMillis)
	mustHaveLength(t, "rows newer than the snapshot", selectRows(t, "SELECT METRIC_SUM "+lost), 0)
	to := snapshot.UTC().Format(time.RFC3339)
	want := []string{"0: 2>1 skips 0 repeats 1"}
	wantValue(t, "the dry run", s.offsetsReset("--to", to, "--dry-run"), want)
	wantValue(t, "the reset", s.offsetsReset("--to", to), want)
	s.start()
	eventually(t, func() error {
		if waiting := s.lagReport().Messages; waiting > 0 {
			return fmt.Errorf("lag shows %d messages", waiting)
		}
		return nil
	})
	s.succeed(rollupArgs(midnight, midnight+2*minuteMillis)...)

	mustHaveLength(t, "rows newer than the snapshot", selectRows(t, "SELECT METRIC_SUM "+lost), 1)
	key := s.rowKey(hostMinute, metric, midnight+5*minuteMillis-1000)
	got := rollupsBetween(t, midnight, midnight+hourMillis)[key]
	wantValue(t, "the rollup of both rows", got, aggregate{Sum: 12, Count: 2, Max: 7, Min: 5})
}
