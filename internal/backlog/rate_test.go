package backlog

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"ams-consumer/internal/stream"
)

func TestRate(t *testing.T) {
	// Each case is ten seconds after a look with 100 committed, and an end of 1000.
	for name, test := range map[string]struct {
		committed, end int64
		want           *Rate
	}{
		"catching up":    {committed: 500, end: 1100, want: &Rate{Consumed: 40, Produced: 10, CatchUpSeconds: new(20.0)}},
		"caught up":      {committed: 1000, end: 1000, want: &Rate{Consumed: 90, CatchUpSeconds: new(0.0)}},
		"falling behind": {committed: 200, end: 1200, want: &Rate{Consumed: 10, Produced: 20}},
		"stopped":        {committed: 100, end: 1000, want: &Rate{}},
		"rewound":        {committed: 0, end: 1000},
	} {
		var recent history
		recent.add(look{at: time.Unix(0, 0), lags: []stream.Lag{{Committed: 100, End: 1000}}})
		recent.add(look{at: time.Unix(10, 0), lags: []stream.Lag{{Committed: test.committed, End: test.end}}})
		if diff := cmp.Diff(test.want, recent.rate(0, 1)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
