package stream

import (
	"testing"
	"time"
)

func TestLagClock(t *testing.T) {
	start := time.UnixMilli(1_000_000_000)
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	// The log ends at 10 at second 0, and at 20 at second 30. Each case is seen at second 60.
	for name, test := range map[string]struct {
		lag     Lag
		age     time.Duration
		isKnown bool
	}{
		"nothing waits":        {lag: Lag{Committed: 20, End: 20}, isKnown: true},
		"a good time":          {lag: Lag{End: 20, Oldest: at(-40)}, age: 100 * time.Second, isKnown: true},
		"no time":              {lag: Lag{End: 20}, age: time.Minute},
		"dated ahead":          {lag: Lag{End: 20, Oldest: at(90)}, age: time.Minute},
		"was dated ahead":      {lag: Lag{End: 20, Oldest: at(59)}, age: time.Minute, isKnown: true},
		"part is committed":    {lag: Lag{Committed: 10, End: 20}, age: 30 * time.Second},
		"first seen just now":  {lag: Lag{Committed: 20, End: 21}, age: leastAge},
		"the log is recreated": {lag: Lag{End: 5}, age: leastAge},
	} {
		var clock LagClock
		clock.Observe(Lag{End: 10}, at(0))
		clock.Observe(Lag{End: 20}, at(30))
		clock.Observe(test.lag, at(60))
		age, isKnown := clock.Age(test.lag, at(60))
		if age != test.age {
			t.Errorf("%s: the age is %s, want %s", name, age, test.age)
		}
		if isKnown != test.isKnown {
			t.Errorf("%s: isKnown is %t", name, isKnown)
		}
	}

	var clock LagClock
	const outage = 10 * maxSightings
	for second := range outage {
		clock.Observe(Lag{End: int64(second + 1)}, at(second))
	}
	if kept := len(clock.sightings[0]); kept > maxSightings {
		t.Errorf("a long outage keeps %d sightings", kept)
	}
	if age, _ := clock.Age(Lag{End: outage}, at(outage)); age != outage*time.Second {
		t.Errorf("after a long outage the age is %s", age)
	}
}
