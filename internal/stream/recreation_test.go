package stream

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestWhichOffsetsBelongToAFormerTopic(t *testing.T) {
	for _, test := range []struct {
		name          string
		before, after string
		hasVanished   bool
		mark          string
		want          bool
	}{
		{name: "the same id", before: "a", after: "a", mark: "topic-id=a"},
		{name: "an id from before this process", before: "b", after: "b", mark: "topic-id=a", want: true},
		{name: "no mark", before: "a", after: "a"},
		{name: "no mark, and another id", before: "a", after: "b", want: true},
		{name: "another member has rewound", before: "a", after: "b", mark: "topic-id=b"},
		{name: "it only seemed to vanish", before: "a", after: "a", hasVanished: true},
		{name: "the cluster gains ids", after: "a", mark: "recreated=x"},
		{name: "the cluster loses its ids", before: "a", mark: "topic-id=a"},
		{name: "it vanished, with no ids", hasVanished: true, want: true},
		{name: "it vanished again", hasVanished: true, mark: "recreated=seen", want: true},
		{name: "it vanished, and another member has rewound", hasVanished: true, mark: "recreated=x"},
	} {
		history := newTopicHistory()
		history.note(topicIdentity{id: test.before, partitions: 1})
		history.noteOffsets(map[int]CommittedOffset{0: {Metadata: "recreated=seen"}})
		if test.hasVanished {
			history.noteMissing()
		}
		history.note(topicIdentity{id: test.after, partitions: 1})
		if got := history.isFormer(test.mark); got != test.want {
			t.Errorf("%s: isFormer is %t", test.name, got)
		}
	}
}

func TestTopicIDReplyDecodesOnlyWhole(t *testing.T) {
	const head = "\x00\x00\x00\x00" + "\x00" + "\x00\x00\x00\x00"
	const brokers = "\x02" + "\x00\x00\x00\x01" + "\x02h" + "\x00\x00\x23\x84" + "\x00" + "\x01\x07\x01x"
	const cluster = "\x02c" + "\x00\x00\x00\x01"
	const topics = "\x02" + "\x00\x00" + "\x02t" + "0123456789abcdef" + "\x00" + "\x04"
	reply := []byte(head + brokers + cluster + topics)
	got, err := parseTopicIDReply(reply)
	if err != nil {
		t.Fatal(err)
	}
	if want := (topicIdentity{id: "MDEyMzQ1Njc4OWFiY2RlZg", partitions: 3}); *got != want {
		t.Errorf("got %+v, want %+v", *got, want)
	}
	for length := range len(reply) {
		if _, err := parseTopicIDReply(reply[:length]); !errors.Is(err, errBadMetadata) {
			t.Errorf("the first %d bytes give the error %v", length, err)
		}
	}
}

func TestErrorsNameNoMethodOfTheLibrary(t *testing.T) {
	err := explain(fmt.Errorf("reading: %w", fmt.Errorf("kafka.(*Client).OffsetFetch: %w", io.ErrUnexpectedEOF)))
	if want := "reading: unexpected EOF"; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error("the error has lost its cause")
	}
}
