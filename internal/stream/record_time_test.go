package stream

import (
	"slices"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// In a batchSpec, a record's time is 1000 plus ten times its delta, and the batch's latest time is 9000.
func TestTimeSearch(t *testing.T) {
	three := func(attributes protocol.Attributes) []byte {
		return batchSpec{last: 2, deltas: []int64{0, 1, 2}, attributes: attributes}.encode()
	}
	later := batchSpec{base: 3, last: 7, deltas: []int64{7}, producer: -1}.encode()
	marker := single(2, 0, protocol.Transactional|protocol.Control)
	gap := batchSpec{last: 2, deltas: []int64{0, 2}}.encode()
	cutTail := batchSpec{last: 2, deltas: []int64{0}}.encode()
	emptied := batchSpec{last: 2}.encode()
	for name, test := range map[string]struct {
		batches        []byte
		aborted        []fetch.ResponseTransaction
		offset, millis int64
	}{
		"mid-batch":        {batches: three(0), offset: 1, millis: 1010},
		"compressed":       {batches: three(protocol.Attributes(compress.Snappy)), offset: 2, millis: 1020},
		"the broker's":     {batches: three(logAppendTime), offset: 1, millis: 9000},
		"a compacted gap":  {batches: gap, offset: 1, millis: 1020},
		"a compacted tail": {batches: slices.Concat(cutTail, later), offset: 1, millis: 1070},
		"an emptied batch": {batches: slices.Concat(emptied, later), millis: 1070},
		"a marker":         {batches: slices.Concat(marker, later), offset: 2, millis: 1070},
		"only a marker":    {batches: marker, offset: 2, millis: 9000},
		"corrupt records":  {batches: batchSpec{last: 2, extraCount: 1}.around([]byte{0xff}), millis: 9000},
		"aborted": {
			batches: slices.Concat(three(protocol.Transactional), later),
			aborted: []fetch.ResponseTransaction{{}},
			millis:  1070,
		},
	} {
		search := timeSearch{offset: test.offset}
		if err := search.through(&fetchedPartition{Batches: test.batches, Aborted: test.aborted}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if got := search.time.UnixMilli(); got != test.millis {
			t.Errorf("%s: got time %d, want %d", name, got, test.millis)
		}
	}
}
