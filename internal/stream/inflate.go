package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/segmentio/kafka-go/compress"
)

const (
	// A record batch up to this size is decompressed in one pass.
	smallBatchBytes = 4 << 20
	// Garbage is collected before room is taken for a record batch past this size.
	hugeBatchBytes = 32 << 20
)

// inflater decompresses record batches within a limit, and only one large batch at a time.
type inflater struct {
	limit int64
	large sync.Mutex
}

// withRecords calls use with a batch's uncompressed records, which may lie in scratch.
func (f *inflater) withRecords(b batch, scratch *bytes.Buffer, use func(records []byte) error) error {
	stored := b[batchHeaderLen:]
	compression := b.attributes().Compression()
	if compression == 0 {
		return use(stored)
	}
	codec := compression.Codec()
	if codec == nil {
		return fmt.Errorf("%w: unknown codec %d", errCorrupt, compression)
	}
	if compression == compress.Snappy {
		// The snappy reader allocates whatever size a block claims, before it checks the block.
		claimed, err := snappySize(stored)
		if err != nil {
			return fmt.Errorf("%w: snappy: %w", errCorrupt, err)
		}
		if claimed > f.limit {
			return f.tooLarge(b)
		}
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
		return f.tooLarge(b)
	case size <= smallBatchBytes:
		return use(scratch.Bytes())
	}
	if size > hugeBatchBytes {
		// Go's memory limit is soft: it grants this much on top of a heap that is full of garbage. That is often an
		// earlier copy of the same batch, which a paused partition has dropped.
		runtime.GC()
	}
	again := codec.NewReader(bytes.NewReader(stored))
	defer again.Close()
	records := make([]byte, size)
	if _, err := io.ReadFull(again, records); err != nil {
		return fmt.Errorf("%w: %s: %w", errCorrupt, compression, err)
	}
	return use(records)
}

func (f *inflater) tooLarge(b batch) error {
	return fmt.Errorf("the %s batch holds more than %d bytes: "+
		"raise --kafka-max-batch-bytes, or move the group's offset to %d to give it up",
		b.attributes().Compression(), f.limit, b.nextOffset())
}

// snappySize adds up the sizes that blocks claim. Java frames its blocks, and other clients send one bare.
func snappySize(stored []byte) (total int64, err error) {
	const frameMagic = "\x82SNAPPY\x00"
	const frameHeaderLen = 16
	isFramed := false
	for len(stored) > 0 {
		if len(stored) >= frameHeaderLen && bytes.HasPrefix(stored, []byte(frameMagic)) {
			isFramed = true
			stored = stored[frameHeaderLen:]
			continue
		}
		length := len(stored)
		if isFramed {
			if length < 4 || int(binary.BigEndian.Uint32(stored)) > length-4 {
				return 0, io.ErrUnexpectedEOF
			}
			length = int(binary.BigEndian.Uint32(stored))
			stored = stored[4:]
		}
		size, err := snappy.DecodedLen(stored[:length])
		if err != nil {
			return 0, err
		}
		total += int64(size)
		stored = stored[length:]
	}
	return total, nil
}
