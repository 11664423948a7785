package simulate

import (
	"context"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"ams-consumer/internal/timeline"
)

func TestEveryMessageDecodesWithNoRefusal(t *testing.T) {
	now := time.UnixMilli(1758095682384)
	for _, interval := range []time.Duration{time.Nanosecond, time.Minute} {
		reports := reportsOf(0, now, interval)
		if len(reports) != len(apps) {
			t.Fatalf("the first host runs %d of %d apps", len(reports), len(apps))
		}
		for _, report := range reports {
			all, refusal := new(timeline.Decoder).Decode(nil, report.Message)
			if refusal != nil || len(all) != report.Series {
				t.Fatalf("%d series of %d, refusal %v", len(all), report.Series, refusal)
			}
			for _, s := range all {
				if s.Refusal != nil || s.Host != report.Host || s.Count != pointsPerSeries || s.End != now.UnixMilli() || s.Min < 0 || s.Max > 100 {
					t.Fatalf("got %+v", s)
				}
			}
		}
	}
}

func TestHostsReportAtTheStartAndThenOnceAnInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		rounds := map[string]int{}
		err := Run(ctx, 2, time.Minute, func(reports []Report) error {
			for i, report := range reports {
				if i == 0 || reports[i-1].Host != report.Host {
					rounds[report.Host]++
				}
			}
			return nil
		})
		if want := map[string]int{"sim0001.example.test": 3, "sim0002.example.test": 2}; err != nil || !maps.Equal(rounds, want) {
			t.Errorf("got %v, %v", rounds, err)
		}
	})
}

func TestAFailedSendEndsTheRun(t *testing.T) {
	down := errors.New("down")
	if err := Run(t.Context(), 1, time.Minute, func([]Report) error { return down }); !errors.Is(err, down) {
		t.Error(err)
	}
}
