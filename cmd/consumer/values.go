package main

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// duration is a positive time.Duration that may also be given in days.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	written := string(text)
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(written, "d"); ok && strings.Trim(days, "0123456789.") == "" {
		written = days + "h"
		scale = 24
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

// byteSize is a positive number of bytes, KiB, MiB or GiB.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	digits := string(text)
	shift := 0
	for i, unit := range []string{"KiB", "MiB", "GiB"} {
		if number, ok := strings.CutSuffix(digits, unit); ok {
			digits = strings.TrimSpace(number)
			shift = 10 * (i + 1)
		}
	}
	number, err := strconv.ParseInt(digits, 10, 33)
	if err != nil || number <= 0 {
		return fmt.Errorf("%q is not a size such as 1048576 or 128MiB", text)
	}
	*b = byteSize(number << shift)
	return nil
}

// webURL is an HTTP address with no credentials in it, so it is safe to log.
type webURL struct{ url *url.URL }

func (w *webURL) UnmarshalText(text []byte) error {
	if strings.Contains(string(text), "@") {
		return errors.New("the URL must hold no user name or password: see --phoenix-auth")
	}
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	if err != nil || !isPlainWebURL(parsed) {
		// The text is not quoted. A list is split at commas, so it could be the first half of a password.
		return errors.New("not a URL such as http://host:port, with no query")
	}
	w.url = parsed
	return nil
}

func isPlainWebURL(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" && address.RawQuery == ""
}

// urlsOf drops repeats.
func urlsOf(addresses []webURL) (urls []*url.URL) {
	seen := map[string]bool{}
	for _, address := range addresses {
		if text := address.url.String(); !seen[text] {
			seen[text] = true
			urls = append(urls, address.url)
		}
	}
	return urls
}
