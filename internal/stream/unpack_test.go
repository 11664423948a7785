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

	"ams-consumer/internal/kafkamsg"

	"github.com/google/go-cmp/cmp"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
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
	const firstTime, maxTime, epoch, sequence, magic = int64(1000), int64(9000), int16(0), int32(0), int8(2)
	checked := join(int16(s.attributes), s.last, firstTime, maxTime, s.producer, epoch, sequence, int32(len(s.deltas))+s.extraCount, records)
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
	data := append(batchSpec{base: 5, last: 1, deltas: []int64{1}, value: "text"}.encode(), single(7, -1, logAppendTime)...)
	chunks, err := unpackAll(fetchedPartition{Partition: 3, Batches: data}, 5, 1<<20)
	clear(data) // The messages must be copies.
	headers := []kafkamsg.Header{{"h", "v"}}
	want := []kafkamsg.Message{{3, 6, time.UnixMilli(1010), "k", "text", headers}, {3, 7, time.UnixMilli(9000), "k", "", headers}}
	if err != nil || len(chunks) != 1 || chunks[0].Partition != 3 || chunks[0].Next != 8 || !cmp.Equal(want, chunks[0].Messages) {
		t.Errorf("got %+v, %v", chunks, err)
	}
}

func TestUnpack(t *testing.T) {
	const data, marker = protocol.Transactional, protocol.Transactional | protocol.Control
	three, later := batchSpec{last: 2, deltas: []int64{0, 1, 2}}.encode(), single(3, -1, 0)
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
		{name: "compacted", batches: [][]byte{batchSpec{base: 10, last: 9, deltas: []int64{2, 5}}.encode()}, next: 20, offsets: []int64{12, 15}},
		{name: "emptied", batches: [][]byte{batchSpec{last: 4, attributes: protocol.Gzip}.around(nil)}, next: 5},
		{name: "only a marker", batches: [][]byte{single(0, 7, marker)}, next: 1},
		{
			name: "transactions", next: 10, offsets: []int64{1, 2, 5}, aborted: []fetch.ResponseTransaction{{ProducerID: 7, FirstOffset: 8}, {ProducerID: 7}},
			batches: [][]byte{
				single(0, 7, data), single(1, 8, data), single(2, -1, 0), single(3, 7, data), single(4, 7, marker),
				single(5, 7, data), single(6, 7, marker), single(7, 8, marker), single(8, 7, data), single(9, 7, marker),
			},
		},
		{name: "start inside an aborted one", batches: [][]byte{single(6, 7, data)}, aborted: []fetch.ResponseTransaction{{ProducerID: 7}}, from: 6, next: 7},
		{name: "bad checksum", batches: [][]byte{three, spoiled(len(later)-1, 'x'), single(4, -1, 0)}, next: 3, offsets: []int64{0, 1, 2}, failure: "checksum"},
		{name: "old format", batches: [][]byte{spoiled(atMagic, 1)}, failure: "message format 1"},
		{name: "negative length", batches: [][]byte{spoiled(atLength, 0xff)}, failure: "bad header"},
		{name: "negative count", batches: [][]byte{batchSpec{last: 3, extraCount: -1}.encode(), single(4, -1, 0)}, failure: "record count"},
		{name: "huge count", batches: [][]byte{batchSpec{last: 3, extraCount: 1<<31 - 1}.encode()}, failure: "record count"},
		{name: "offset outside its batch", batches: [][]byte{batchSpec{deltas: []int64{1}}.encode()}, failure: "does not parse"},
		{name: "record cut short", batches: [][]byte{batchSpec{extraCount: 1}.around([]byte{20, 0})}, failure: "does not parse"},
		{name: "unknown codec", batches: [][]byte{single(0, -1, 7)}, failure: "unknown codec"},
		{name: "not gzip", batches: [][]byte{batchSpec{extraCount: 1, attributes: protocol.Gzip}.around([]byte("plain text here"))}, failure: "corrupt: gzip"},
	} {
		chunks, err := unpackAll(fetchedPartition{Batches: slices.Concat(test.batches...), Aborted: test.aborted}, test.from, 1<<20)
		var offsets []int64
		next := test.from
		for _, chunk := range chunks {
			next = chunk.Next
			for _, message := range chunk.Messages {
				offsets = append(offsets, message.Offset)
			}
		}
		if !slices.Equal(offsets, test.offsets) || next != test.next || (err != nil) != (test.failure != "") || err != nil && !strings.Contains(err.Error(), test.failure) {
			t.Errorf("%s: offsets %v, next %d, error %v", test.name, offsets, next, err)
		}
	}
}

func TestEachCodecStopsAtTheLimit(t *testing.T) {
	for _, codec := range []compress.Compression{compress.Gzip, compress.Snappy, compress.Lz4, compress.Zstd} {
		for _, size := range []int{1000, smallBatchBytes} {
			spec := batchSpec{deltas: []int64{0}, value: strings.Repeat("x", size), attributes: protocol.Attributes(codec)}
			fetched, limit := fetchedPartition{Batches: spec.encode()}, int64(len(spec.records()))
			if chunks, err := unpackAll(fetched, 0, limit); err != nil || len(chunks) != 1 || chunks[0].Messages[0].Value != spec.value {
				t.Errorf("%s, %d bytes, at the limit: %d chunks, %v", codec, size, len(chunks), err)
			}
			if chunks, err := unpackAll(fetched, 0, limit-1); err == nil || len(chunks) > 0 || !strings.Contains(err.Error(), "--kafka-max-batch-bytes") {
				t.Errorf("%s, %d bytes, past the limit: %d chunks, %v", codec, size, len(chunks), err)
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
		if ends = append(ends, chunk.Next); len(ends) == 2 {
			return errClosed
		}
		return nil
	})
	if !errors.Is(err, errClosed) || !slices.Equal(ends, []int64{2, 4}) {
		t.Errorf("chunks end at %v, error %v", ends, err)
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
		for _, batches := range [][]byte{data, batchSpec{last: 9, attributes: protocol.Attributes(attributes), extraCount: count}.around(data)} {
			chunks, _ := unpackAll(fetchedPartition{Batches: batches}, int64(from), 1<<20)
			next := int64(from)
			for _, chunk := range chunks {
				if chunk.Next <= next {
					t.Fatalf("a chunk ends at %d, after one that ended at %d", chunk.Next, next)
				}
				for _, message := range chunk.Messages {
					if message.Offset < next || message.Offset >= chunk.Next {
						t.Fatalf("offset %d is outside %d to %d", message.Offset, next, chunk.Next)
					}
					next = message.Offset + 1
				}
				next = chunk.Next
			}
		}
	})
}
