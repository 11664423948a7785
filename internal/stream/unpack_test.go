package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"

	"ams-consumer/internal/kafkamsg"
)

// batchSpec describes a record batch. Each record has the key "k", the value and one header.
type batchSpec struct {
	base, producer int64
	// last is the delta of the last record before compaction, and deltas those of the records that are left.
	last       int32
	deltas     []int64
	value      string
	attributes protocol.Attributes
	extraCount int32
}

func appendField(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func (s batchSpec) records() (records []byte) {
	for _, delta := range s.deltas {
		record := binary.AppendVarint(binary.AppendVarint([]byte{0}, 10*delta), delta)
		record = binary.AppendVarint(appendField(appendField(record, "k"), s.value), 1)
		records = appendField(records, string(appendField(appendField(record, "h"), "v")))
	}
	return records
}

func (s batchSpec) encode() []byte {
	records := s.records()
	if codec := s.attributes.Compression().Codec(); codec != nil {
		var compressed bytes.Buffer
		writer := codec.NewWriter(&compressed)
		_, _ = writer.Write(records) // A buffer takes everything.
		writer.Close()
		records = compressed.Bytes()
	}
	return s.around(records)
}

// around lays the header out as Kafka's documentation does, without the offsets that are under test.
func (s batchSpec) around(records []byte) []byte {
	join := func(fields ...any) (data []byte) {
		for _, field := range fields {
			data, _ = binary.Append(data, binary.BigEndian, field)
		}
		return data
	}
	const (
		firstTime int64 = 1000
		maxTime   int64 = 9000
		epoch     int16 = 0
		sequence  int32 = 0
		magic     int8  = 2
	)
	count := int32(len(s.deltas)) + s.extraCount
	checked := join(int16(s.attributes), s.last, firstTime, maxTime, s.producer, epoch, sequence, count, records)
	body := join(int32(epoch), magic, crc32.Checksum(checked, crc32.MakeTable(crc32.Castagnoli)), checked)
	return join(s.base, int32(len(body)), body)
}

func single(offset, producer int64, attributes protocol.Attributes) []byte {
	return batchSpec{base: offset, producer: producer, deltas: []int64{0}, attributes: attributes}.encode()
}

func unpackAll(fetched fetchedPartition, offset, limit int64) (chunks []kafkamsg.Chunk, err error) {
	u := unpacker{inflater: &inflater{limit: limit}}
	err = u.unpack(&fetched, offset, func(chunk kafkamsg.Chunk) error {
		chunks = append(chunks, chunk)
		return nil
	})
	return chunks, err
}

func TestUnpackReadsEveryField(t *testing.T) {
	data := batchSpec{base: 5, last: 1, deltas: []int64{1}, value: "text"}.encode()
	data = append(data, single(7, -1, logAppendTime)...)
	chunks, err := unpackAll(fetchedPartition{Partition: 3, Batches: data}, 5, 1<<20)
	clear(data) // The messages must be copies.
	if err != nil {
		t.Fatal(err)
	}
	if len(chunks) != 1 {
		t.Fatalf("got %d chunks, want 1", len(chunks))
	}
	if chunks[0].Partition != 3 {
		t.Errorf("got partition %d, want 3", chunks[0].Partition)
	}
	if chunks[0].Next != 8 {
		t.Errorf("got next offset %d, want 8", chunks[0].Next)
	}
	headers := []kafkamsg.Header{{Key: "h", Value: "v"}}
	want := []kafkamsg.Message{
		{Partition: 3, Offset: 6, Time: time.UnixMilli(1010), Key: "k", Value: "text", Headers: headers},
		{Partition: 3, Offset: 7, Time: time.UnixMilli(9000), Key: "k", Headers: headers},
	}
	if diff := cmp.Diff(want, chunks[0].Messages); diff != "" {
		t.Errorf("messages (-want +got):\n%s", diff)
	}
}

func TestUnpack(t *testing.T) {
	const data, marker = protocol.Transactional, protocol.Transactional | protocol.Control
	three := batchSpec{last: 2, deltas: []int64{0, 1, 2}}.encode()
	later := single(3, -1, 0)
	spoiled := func(at int, value byte) []byte { return slices.Replace(slices.Clone(later), at, at+1, value) }
	for _, test := range []struct {
		name       string
		batches    [][]byte
		aborted    []fetch.ResponseTransaction
		from, next int64
		offsets    []int64
		failure    string
	}{
		{name: "nothing", from: 4, next: 4},
		{name: "start inside a batch", batches: [][]byte{three, later}, from: 2, next: 4, offsets: []int64{2, 3}},
		{name: "part of a last batch", batches: [][]byte{three, later[:len(later)-1]}, next: 3, offsets: []int64{0, 1, 2}},
		{name: "part of a header", batches: [][]byte{three, later[:atMagic]}, next: 3, offsets: []int64{0, 1, 2}},
		{
			name:    "compacted",
			batches: [][]byte{batchSpec{base: 10, last: 9, deltas: []int64{2, 5}}.encode()},
			next:    20, offsets: []int64{12, 15},
		},
		{name: "emptied", batches: [][]byte{batchSpec{last: 4, attributes: protocol.Gzip}.around(nil)}, next: 5},
		{name: "only a marker", batches: [][]byte{single(0, 7, marker)}, next: 1},
		{
			name: "transactions", next: 10, offsets: []int64{1, 2, 5},
			aborted: []fetch.ResponseTransaction{{ProducerID: 7, FirstOffset: 8}, {ProducerID: 7}},
			batches: [][]byte{
				single(0, 7, data), single(1, 8, data), single(2, -1, 0), single(3, 7, data), single(4, 7, marker),
				single(5, 7, data), single(6, 7, marker), single(7, 8, marker), single(8, 7, data), single(9, 7, marker),
			},
		},
		{
			name:    "start inside an aborted one",
			batches: [][]byte{single(6, 7, data)},
			aborted: []fetch.ResponseTransaction{{ProducerID: 7}},
			from:    6,
			next:    7,
		},
		{
			name:    "bad checksum",
			batches: [][]byte{three, spoiled(len(later)-1, 'x'), single(4, -1, 0)},
			next:    3, offsets: []int64{0, 1, 2},
			failure: "checksum",
		},
		{name: "old format", batches: [][]byte{spoiled(atMagic, 1)}, failure: "message format 1"},
		{name: "negative length", batches: [][]byte{spoiled(atLength, 0xff)}, failure: "bad header"},
		{
			name:    "negative count",
			batches: [][]byte{batchSpec{last: 3, extraCount: -1}.encode(), single(4, -1, 0)},
			failure: "record count",
		},
		{name: "huge count", batches: [][]byte{batchSpec{last: 3, extraCount: 1<<31 - 1}.encode()}, failure: "record count"},
		{
			name:    "offset outside its batch",
			batches: [][]byte{batchSpec{deltas: []int64{1}}.encode()},
			failure: "does not parse",
		},
		{
			name:    "record cut short",
			batches: [][]byte{batchSpec{extraCount: 1}.around([]byte{20, 0})},
			failure: "does not parse",
		},
		{name: "unknown codec", batches: [][]byte{single(0, -1, 7)}, failure: "unknown codec"},
		{
			name:    "not gzip",
			batches: [][]byte{batchSpec{extraCount: 1, attributes: protocol.Gzip}.around([]byte("plain text here"))},
			failure: "corrupt: gzip",
		},
	} {
		fetched := fetchedPartition{Batches: slices.Concat(test.batches...), Aborted: test.aborted}
		chunks, err := unpackAll(fetched, test.from, 1<<20)
		var offsets []int64
		next := test.from
		for _, chunk := range chunks {
			next = chunk.Next
			for _, message := range chunk.Messages {
				offsets = append(offsets, message.Offset)
			}
		}
		if !slices.Equal(offsets, test.offsets) {
			t.Errorf("%s: got offsets %v, want %v", test.name, offsets, test.offsets)
		}
		if next != test.next {
			t.Errorf("%s: got next offset %d, want %d", test.name, next, test.next)
		}
		switch {
		case test.failure == "" && err != nil:
			t.Errorf("%s: unexpected error: %v", test.name, err)
		case test.failure != "" && err == nil:
			t.Errorf("%s: got no error, want one with %q", test.name, test.failure)
		case err != nil && !strings.Contains(err.Error(), test.failure):
			t.Errorf("%s: got error %q, want one with %q", test.name, err, test.failure)
		}
	}
}

func TestEachCodecStopsAtTheLimit(t *testing.T) {
	for _, codec := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		for _, size := range []int{1000, smallBatchBytes} {
			spec := batchSpec{
				deltas:     []int64{0},
				value:      strings.Repeat("x", size),
				attributes: protocol.Attributes(codec),
			}
			fetched := fetchedPartition{Batches: spec.encode()}
			limit := int64(len(spec.records()))

			chunks, err := unpackAll(fetched, 0, limit)
			switch {
			case err != nil:
				t.Errorf("%s, %d bytes, at the limit: %v", codec, size, err)
			case len(chunks) != 1:
				t.Errorf("%s, %d bytes, at the limit: got %d chunks, want 1", codec, size, len(chunks))
			case chunks[0].Messages[0].Value != spec.value:
				t.Errorf("%s, %d bytes, at the limit: the value changed", codec, size)
			}

			chunks, err = unpackAll(fetched, 0, limit-1)
			switch {
			case err == nil:
				t.Errorf("%s, %d bytes, past the limit: got no error", codec, size)
			case len(chunks) > 0:
				t.Errorf("%s, %d bytes, past the limit: got %d chunks, want none", codec, size, len(chunks))
			case !strings.Contains(err.Error(), "--kafka-max-batch-bytes"):
				t.Errorf("%s, %d bytes, past the limit: error %q does not name the flag", codec, size, err)
			}
		}
	}
}

func TestNothingFollowsAChunkThatWasNotDelivered(t *testing.T) {
	data := batchSpec{last: 4, deltas: []int64{0, 1, 2, 3, 4}, value: strings.Repeat("x", chunkBytes/2)}.encode()
	errClosed := errors.New("closed")
	var ends []int64
	u := unpacker{inflater: &inflater{}}
	err := u.unpack(&fetchedPartition{Batches: data}, 0, func(chunk kafkamsg.Chunk) error {
		ends = append(ends, chunk.Next)
		if len(ends) == 2 {
			return errClosed
		}
		return nil
	})
	if !errors.Is(err, errClosed) {
		t.Errorf("got error %v, want %v", err, errClosed)
	}
	if want := []int64{2, 4}; !slices.Equal(ends, want) {
		t.Errorf("chunks end at %v, want %v", ends, want)
	}
}

// FuzzUnpack reads its input as whole batches, and then as the records of a batch whose checksum is right.
func FuzzUnpack(f *testing.F) {
	for codec := range protocol.Attributes(5) {
		data := batchSpec{last: 9, deltas: []int64{0, 3}, value: "text", attributes: codec}.encode()
		f.Add(data, int16(0), int32(0), uint8(0))
		f.Add(data[batchHeaderLen:], int16(codec), int32(2), uint8(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, attributes int16, count int32, from uint8) {
		spec := batchSpec{last: 9, attributes: protocol.Attributes(attributes), extraCount: count}
		for _, batches := range [][]byte{data, spec.around(data)} {
			chunks, _ := unpackAll(fetchedPartition{Batches: batches}, int64(from), 1<<20)
			next := int64(from)
			for _, chunk := range chunks {
				if chunk.Next <= next {
					t.Fatalf("a chunk ends at %d, after one that ended at %d", chunk.Next, next)
				}
				for _, message := range chunk.Messages {
					if message.Offset < next {
						t.Fatalf("offset %d is before %d", message.Offset, next)
					}
					if message.Offset >= chunk.Next {
						t.Fatalf("offset %d is not before the chunk's end, %d", message.Offset, chunk.Next)
					}
					next = message.Offset + 1
				}
				next = chunk.Next
			}
		}
	})
}
