package stream

import (
	"bytes"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
)

func TestHugeBatchThatIsReadAgainTakesItsRoomOnce(t *testing.T) {
	const size = hugeBatchBytes + 1<<20
	encoded := batchSpec{
		deltas:     []int64{0},
		value:      strings.Repeat(" ", size),
		attributes: protocol.Attributes(compress.Snappy),
	}.encode()
	// With collections off, the garbage collector is as late as it can ever be.
	percent := debug.SetGCPercent(-1)
	defer debug.SetGCPercent(percent)
	runtime.GC()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)

	f := inflater{limit: 2 * size}
	var scratch bytes.Buffer
	for range 3 {
		if err := f.withRecords(encoded, &scratch, func([]byte) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if after.HeapAlloc >= before.HeapAlloc+2*size {
		t.Errorf("the heap grew by %d MiB for a batch of %d MiB", (after.HeapAlloc-before.HeapAlloc)>>20, size>>20)
	}
}
