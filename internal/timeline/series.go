// Package timeline reads and writes Ambari's TimelineMetrics message. It turns a message into series that are ready
// to store: validated, aggregated, and with their points written as the Java collector writes them. It does no I/O.
package timeline

import (
	"fmt"
	"strconv"
	"time"
)

// Limits on what one message may hold.
const (
	MaxMessageBytes  = 32 << 20
	MaxPoints        = 100_000
	MaxDepth         = 64
	MaxNameBytes     = 4096
	MaxRefusedSeries = 100_000
)

// A start time outside this range is in seconds or microseconds.
const (
	minStartTime = 1e11
	maxStartTime = 1e14
)

// Series is one metric of one host over a short time. Its strings share the message's memory: clone what outlives it.
type Series struct {
	Name, App, Instance, Host string
	// Units and Type are empty when absent, or when Phoenix's CHAR(20) cannot hold them.
	Units, Type string
	// Start is the row's time and End the latest time in the series, in epoch milliseconds.
	Start, End int64
	Summary
	// Text is the series as the producer wrote it.
	Text string
	// Refusal is set on a series that cannot be stored.
	Refusal         *Refusal
	SkipAggregation bool
	// UnfitLabel says that the units or the type were dropped.
	UnfitLabel bool
}

// MaxLead is how far ahead of the clock a series may start without a warning. Its row expires that much later, and no
// graph shows it until then.
const MaxLead = 10 * time.Minute

// Reason classifies a dead letter.
type Reason string

// The reasons for a dead letter.
const (
	Malformed    Reason = "malformed"
	MissingField Reason = "missing_field"
	BadName      Reason = "bad_name"
	BadTimestamp Reason = "bad_timestamp"
	BadValue     Reason = "bad_value"
	TooLarge     Reason = "too_large"
	TooManyNames Reason = "too_many_names"
	Rejected     Reason = "rejected"
)

// Reasons lists every Reason.
var Reasons = []Reason{Malformed, MissingField, BadName, BadTimestamp, BadValue, TooLarge, TooManyNames, Rejected}

// Refusal says why a message or a series goes to the dead-letter topic.
type Refusal struct {
	Reason Reason
	// Detail names the field, its value and what was expected, on one line.
	Detail string
}

func (r *Refusal) String() string { return string(r.Reason) + ": " + r.Detail }

func unexpected(reason Reason, field, value, expected string) *Refusal {
	return &Refusal{Reason: reason, Detail: fmt.Sprintf("%s is %s, expected %s", field, Excerpt(value), expected)}
}

// Excerpt quotes the start of a producer's text, so that it is short and safe in a header, a log or a terminal.
func Excerpt(text string) string {
	const maxBytes = 80
	if len(text) > maxBytes {
		return strconv.Quote(text[:maxBytes]) + "..."
	}
	return strconv.Quote(text)
}
