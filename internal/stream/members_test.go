package stream

import (
	"slices"
	"testing"
)

func TestPartitionsInAssignment(t *testing.T) {
	const assignment = "\x00\x03" + "\x00\x00\x00\x02" +
		"\x00\x01a" + "\x00\x00\x00\x01" + "\x00\x00\x00\x09" +
		"\x00\x01b" + "\x00\x00\x00\x02" + "\x00\x00\x00\x00" + "\x00\x00\x01\x01"
	for text, want := range map[string][]int{
		assignment:                            {0, 257},
		assignment + "\xff\xff\xff\xffnewer":  {0, 257},
		assignment[:len(assignment)-1]:        nil,
		"":                                    nil,
		"\x00\x00\xff\xff\xff\xff\xff\xffany": nil,
	} {
		if got := partitionsInAssignment([]byte(text), "b"); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
