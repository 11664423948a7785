// Package krb5conf reads krb5.conf as MIT Kerberos and Java do, and keeps the settings that a client with a keytab
// needs. No other setting is looked at, so none can stop the start.
package krb5conf

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Settings are those of one krb5.conf and its includes.
type Settings struct {
	DefaultRealm string
	// LoginEnctypes and ServiceEnctypes are default_tkt_enctypes and default_tgs_enctypes, favourite first.
	LoginEnctypes, ServiceEnctypes []Enctype
	ClockSkew, TicketLifetime      time.Duration
	// UDPPreferenceLimit is the size of the largest request for which UDP is tried before TCP.
	UDPPreferenceLimit int
	// DNSLookupKDC lets SRV records name the KDCs of a realm for which the file names none.
	DNSLookupKDC bool

	profile *profile
}

// Error is a configuration that cannot be used.
type Error struct {
	error
	// Paths are the files and directories that had been reached, in one of which the fault lies.
	Paths []string
}

func (e *Error) Unwrap() error { return e.error }

// Read reads a file, or each file of a directory. An error is an *Error, and gives the file and the line.
func Read(path string) (*Settings, error) {
	s := &Settings{
		ClockSkew:          5 * time.Minute,
		TicketLifetime:     24 * time.Hour,
		UDPPreferenceLimit: 1465,
		DNSLookupKDC:       true,
		profile:            &profile{},
	}
	if err := s.read(path); err != nil {
		return nil, &Error{error: err, Paths: s.Paths()}
	}
	return s, nil
}

func (s *Settings) read(path string) error {
	err := s.profile.read(path)
	if err != nil {
		return err
	}
	if realm, ok := s.libdefault("default_realm"); ok {
		s.DefaultRealm = realm.value
	}
	if lookup, ok := s.libdefault("dns_lookup_kdc", "dns_fallback"); ok {
		s.DNSLookupKDC = isTrue(lookup.value)
	} else if s.profile.skipped != nil {
		s.DNSLookupKDC = false // The KDCs are more likely to be in the file that is missing.
	}
	s.readLimits()
	if err := s.readTicketLifetime(); err != nil {
		return err
	}
	s.LoginEnctypes, err = s.enctypes("default_tkt_enctypes")
	if err != nil {
		return err
	}
	s.ServiceEnctypes, err = s.enctypes("default_tgs_enctypes")
	return err
}

// Paths returns each file and directory on which the settings depend. Some may not exist.
func (s *Settings) Paths() []string { return s.profile.paths }

// Lacks returns the error for a setting that is needed and absent. The error names an include that could not be read.
func (s *Settings) Lacks(problem string) error {
	if s.profile.skipped == nil {
		return fmt.Errorf("%s %s", s.profile.paths[0], problem)
	}
	return fmt.Errorf("%s %s, and an include cannot be read: %w", s.profile.paths[0], problem, s.profile.skipped)
}

// libdefault returns the first value of the first of the names that has one.
func (s *Settings) libdefault(names ...string) (relation, bool) {
	for _, name := range names {
		if found := s.profile.all("libdefaults", name); len(found) > 0 {
			return found[0], true
		}
	}
	return relation{}, false
}

// readLimits keeps the default in place of a value that does not parse, as MIT does for these two.
func (s *Settings) readLimits() {
	skew, _ := s.libdefault("clockskew")
	if duration, ok := parseDuration(skew.value); ok {
		s.ClockSkew = cmp.Or(duration, s.ClockSkew)
	}
	limit, _ := s.libdefault("udp_preference_limit")
	if size, err := strconv.Atoi(limit.value); err == nil && size >= 0 {
		s.UDPPreferenceLimit = size
	}
}

func (s *Settings) readTicketLifetime() error {
	lifetime, ok := s.libdefault("ticket_lifetime")
	if !ok {
		return nil
	}
	duration, ok := parseDuration(lifetime.value)
	if !ok {
		return lifetime.errorf("%q is not a duration such as 36000, 10h, 1d 12h or 10:00", lifetime.value)
	}
	s.TicketLifetime = cmp.Or(duration, s.TicketLifetime)
	return nil
}

func (s *Settings) enctypes(name string) ([]Enctype, error) {
	list, ok := s.libdefault(name, "permitted_enctypes")
	if !ok {
		return parseEnctypes("DEFAULT"), nil
	}
	enctypes := parseEnctypes(list.value)
	if len(enctypes) == 0 {
		return nil, list.errorf("%q leaves none of the supported key types, which are %v", list.value, supported)
	}
	return enctypes, nil
}

// RealmOf returns the realm that [domain_realm] gives a lower-case host, or "". The longest match wins.
// ".example.com" matches the hosts under that domain, and "example.com" matches those and itself.
func (s *Settings) RealmOf(host string) string {
	for suffix := host; suffix != ""; suffix = shorterSuffix(suffix) {
		for _, r := range s.profile.relations {
			if len(r.path) == 2 && r.path[0] == "domain_realm" && r.path[1] == suffix {
				return r.value
			}
		}
	}
	return ""
}

// shorterSuffix goes from "a.b.c" to ".b.c", and from there to "b.c".
func shorterSuffix(suffix string) string {
	if suffix[0] == '.' {
		return suffix[1:]
	}
	if at := strings.IndexByte(suffix, '.'); at >= 0 {
		return suffix[at:]
	}
	return ""
}
