package timeline

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocateAgreesWithDecode(t *testing.T) {
	members := []string{
		`"hostname":"a"`, `"hostName":"b"`, `"HOSTNAME":"\u0063\n"`, `"host\u006eame":"d"`, `"hostname":null`,
		`"hostname":12`, `"hostname":true`, `"hostname":""`, `"metadata":{"hostname":"inner"}`, `"metrics":{"1":NaN}`,
		`"other":[{"hostname":"inner"}]`, `"metrics":7`, `"appid" : "é"`, `"cut":`,
	}
	type located struct{ Host, Text string }
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		texts := []string{"7"}
		for range random.IntN(4) {
			var chosen []string
			for range random.IntN(5) {
				chosen = append(chosen, members[random.IntN(len(members))])
			}
			texts = append(texts, " {"+strings.Join(chosen, ",")+"} ")
		}
		message := Wrap(texts...)
		var got, want []located
		refusal := Locate(message, func(host string, start, end int) {
			got = append(got, located{Host: host, Text: message[start:end]})
		})
		decoded, wantRefusal := new(Decoder).Decode(nil, message)
		if diff := cmp.Diff(wantRefusal, refusal); diff != "" {
			t.Fatalf("%s: refusal (-Decode +Locate):\n%s", message, diff)
		}
		for _, series := range decoded {
			want = append(want, located{Host: series.Host, Text: series.Text})
		}
		if diff := cmp.Diff(want, got); refusal == nil && diff != "" {
			t.Fatalf("%s: series (-Decode +Locate):\n%s", message, diff)
		}
	}
}
