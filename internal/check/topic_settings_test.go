package check

import (
	"strconv"
	"testing"

	"ams-consumer/internal/stream"
)

func TestDurabilityOnThreeBrokers(t *testing.T) {
	for _, test := range []struct {
		minInSync, factor, inSync int
		want                      Status
	}{
		{minInSync: 2, factor: 3, inSync: 3, want: OK},
		{minInSync: 2, factor: 3, inSync: 2, want: OK},
		{minInSync: 2, factor: 3, inSync: 1, want: Fail},
		{minInSync: 3, factor: 2, inSync: 2, want: Fail},
		{minInSync: 3, factor: 3, inSync: 3, want: Warn},
		{minInSync: 1, factor: 3, inSync: 3, want: Warn},
		{minInSync: 1, factor: 1, inSync: 1, want: Warn},
	} {
		topic := topicSettings{
			configs:     map[string]string{"min.insync.replicas": strconv.Itoa(test.minInSync)},
			replication: stream.Replication{Factor: test.factor, InSync: test.inSync},
			cluster:     cluster{brokers: 3},
		}
		if got := topic.judge(topic, false)[0]; got.Status != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}
