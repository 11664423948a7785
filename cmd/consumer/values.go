package main

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// duration is a positive time.Duration that may also be given in days.
type duration time.Duration

var quantity = regexp.MustCompile(`^([0-9.]+) *([A-Za-z]*)$`)

// timeUnits gives Go's spelling of a unit that is written out.
var timeUnits = map[string]string{
	"sec": "s", "secs": "s", "second": "s", "seconds": "s",
	"min": "m", "mins": "m", "minute": "m", "minutes": "m",
	"hr": "h", "hrs": "h", "hour": "h", "hours": "h",
	"day": "d", "days": "d",
}

func (d *duration) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	scale := time.Duration(1)
	// A capital M could mean months.
	if parts := quantity.FindStringSubmatch(written); parts != nil && parts[2] != "M" {
		number := parts[1]
		unit := strings.ToLower(parts[2])
		unit = cmp.Or(timeUnits[unit], unit)
		// Kafka counts in milliseconds and Ambari in seconds, so no unit can be assumed.
		if unit == "" && number != "0" {
			return fmt.Errorf("%q needs a unit: write %[2]ss for seconds, or %[2]sms for milliseconds", text, number)
		}
		if unit == "d" {
			unit = "h"
			scale = 24
		}
		written = number + unit
	}
	parsed, err := time.ParseDuration(written)
	if err != nil || parsed <= 0 || parsed > math.MaxInt64/scale {
		return fmt.Errorf("%q is not a duration such as 90s, 24h or 7d", text)
	}
	*d = duration(parsed * scale)
	return nil
}

// moment is a time, given as such or as how long ago it was.
type moment struct{ time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	var ago duration
	if ago.UnmarshalText(text) == nil {
		m.Time = time.Now().Add(-time.Duration(ago))
		return nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if parsed, err := time.Parse(layout, string(text)); err == nil {
			m.Time = parsed
			return nil
		}
	}
	return fmt.Errorf("%q is not an age such as 15m, or a time such as 2026-01-31T08:00:00Z", text)
}

// byteSize is a positive number of bytes, KiB, MiB or GiB. As in Hadoop, MB and M mean MiB.
type byteSize int64

var sizeShifts = map[string]int{
	"": 0, "b": 0,
	"k": 10, "kb": 10, "ki": 10, "kib": 10,
	"m": 20, "mb": 20, "mi": 20, "mib": 20,
	"g": 30, "gb": 30, "gi": 30, "gib": 30,
}

func (b *byteSize) UnmarshalText(text []byte) error {
	written := strings.ToLower(strings.TrimSpace(string(text)))
	digits := strings.TrimRightFunc(written, unicode.IsLetter)
	shift, isUnit := sizeShifts[strings.TrimPrefix(written, digits)]
	number, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 33)
	if err != nil || number <= 0 || !isUnit {
		return fmt.Errorf("%q is not a size such as 1048576 or 128MiB", text)
	}
	*b = byteSize(number << shift)
	return nil
}
