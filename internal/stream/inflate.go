package stream

import (
	"bytes"
	"fmt"
	"io"
	"sync"
)

// A batch up to this size is decompressed in one pass.
const smallBatchBytes = 4 << 20

// inflater decompresses batches within a limit, and only one large batch at a time.
type inflater struct {
	limit int64
	large sync.Mutex
}

// withRecords calls use with a batch's uncompressed records, which may lie in scratch.
func (f *inflater) withRecords(b batch, scratch *bytes.Buffer, use func(records []byte) error) error {
	stored, compression := b[batchHeaderLen:], b.attributes().Compression()
	if compression == 0 {
		return use(stored)
	}
	codec := compression.Codec()
	if codec == nil {
		return fmt.Errorf("%w: unknown codec %d", errCorrupt, compression)
	}
	reader := codec.NewReader(bytes.NewReader(stored))
	defer reader.Close()
	scratch.Reset()
	size, err := scratch.ReadFrom(io.LimitReader(reader, smallBatchBytes+1))
	if size > smallBatchBytes && err == nil {
		// Measure first: a batch past the limit takes no memory, and one within it takes no more than its size.
		f.large.Lock()
		defer f.large.Unlock()
		var more int64
		more, err = io.Copy(io.Discard, io.LimitReader(reader, f.limit))
		size += more
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: %s: %w", errCorrupt, compression, err)
	case size > f.limit:
		return fmt.Errorf("the %s batch holds more than %d bytes: raise --kafka-max-batch-bytes, or move the group's offset to %d to give it up",
			compression, f.limit, b.nextOffset())
	case size <= smallBatchBytes:
		return use(scratch.Bytes())
	}
	again := codec.NewReader(bytes.NewReader(stored))
	defer again.Close()
	records := make([]byte, size)
	if _, err := io.ReadFull(again, records); err != nil {
		return fmt.Errorf("%w: %s: %w", errCorrupt, compression, err)
	}
	return use(records)
}
