package stream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"ams-consumer/internal/kafkamsg"
)

// Where the fields of a record batch lie (message format 2).
const (
	atLength       = 8
	atMagic        = 16
	atCRC          = 17
	atAttributes   = 21
	atLastDelta    = 23
	atFirstTime    = 27
	atMaxTime      = 35
	atProducer     = 43
	atRecordCount  = 57
	batchHeaderLen = 61

	logAppendTime protocol.Attributes = 1 << 3
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errCorrupt = errors.New("the record batch is corrupt")
)

// batch is one record batch, still compressed.
type batch []byte

// nextBatch cuts the first batch off data. A fetch may end in part of one, which gives nil.
func nextBatch(data []byte) (first batch, rest []byte, err error) {
	if len(data) <= atMagic {
		return nil, nil, nil
	}
	length := int(int32(binary.BigEndian.Uint32(data[atLength:]))) + atLength + 4
	switch magic := data[atMagic]; {
	case magic < 2:
		return nil, nil, fmt.Errorf("the topic has message format %d, from before Kafka 0.11: "+
			"set its message.format.version to 0.11.0 or later", magic)
	case magic > 2 || length < batchHeaderLen:
		return nil, nil, fmt.Errorf("%w: bad header", errCorrupt)
	case length > len(data):
		return nil, nil, nil
	case crc32.Checksum(data[atAttributes:length], castagnoli) != binary.BigEndian.Uint32(data[atCRC:]):
		return nil, nil, fmt.Errorf("%w: its checksum does not match", errCorrupt)
	}
	return data[:length], data[length:], nil
}

func (b batch) int32At(at int) int64 { return int64(int32(binary.BigEndian.Uint32(b[at:]))) }
func (b batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b batch) baseOffset() int64 { return b.int64At(0) }
func (b batch) producer() int64   { return b.int64At(atProducer) }

// nextOffset is past the last record that the batch ever had: compaction may have removed it.
func (b batch) nextOffset() int64 { return b.baseOffset() + b.int32At(atLastDelta) + 1 }

func (b batch) attributes() protocol.Attributes {
	return protocol.Attributes(binary.BigEndian.Uint16(b[atAttributes:]))
}

// timeOf returns a record's time, or zero if its producer gave none.
func (b batch) timeOf(delta int64) time.Time {
	millis := b.int64At(atFirstTime) + delta
	if b.attributes()&logAppendTime != 0 {
		millis = b.int64At(atMaxTime)
	}
	return recordTime(millis)
}

// maxTime returns the latest time of any record that the batch ever had.
func (b batch) maxTime() time.Time { return recordTime(b.int64At(atMaxTime)) }

func recordTime(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// readRecord cuts the first record off a batch's uncompressed records. The message is a copy.
func (b batch) readRecord(records []byte) (message kafkamsg.Message, rest []byte, err error) {
	r := recordReader{data: records}
	record := r.field()
	rest = r.data
	r.data = record
	r.take(1) // Attributes, which are unused.
	message.Time = b.timeOf(r.varint())
	message.Offset = b.baseOffset() + r.varint()
	message.Key = string(r.field())
	message.Value = string(r.field())
	// Headers past this many are read and dropped: millions of empty ones would take a hundred times their size.
	const maxHeaders = 32
	for count := r.varint(); count > 0 && !r.isBroken; count-- {
		key := r.field()
		value := r.field()
		if len(message.Headers) < maxHeaders {
			message.Headers = append(message.Headers, kafkamsg.Header{Key: string(key), Value: string(value)})
		}
	}
	if r.isBroken || message.Offset < b.baseOffset() || message.Offset >= b.nextOffset() {
		return kafkamsg.Message{}, nil, fmt.Errorf("%w: a record does not parse", errCorrupt)
	}
	return message, rest, nil
}

type recordReader struct {
	data     []byte
	isBroken bool
}

func (r *recordReader) varint() int64 {
	value, length := binary.Varint(r.data)
	if length <= 0 {
		r.isBroken = true
		return 0
	}
	r.data = r.data[length:]
	return value
}

// unsigned reads a big-endian number of this many bytes.
func (r *recordReader) unsigned(length int64) (value int64) {
	for _, b := range r.take(length) {
		value = value<<8 | int64(b)
	}
	return value
}

// field reads bytes that follow their length. A negative length means null.
func (r *recordReader) field() []byte { return r.take(max(r.varint(), 0)) }

func (r *recordReader) take(length int64) (taken []byte) {
	if length > int64(len(r.data)) {
		r.isBroken = true
		return nil
	}
	taken = r.data[:length]
	r.data = r.data[length:]
	return taken
}
