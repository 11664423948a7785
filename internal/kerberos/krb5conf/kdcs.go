package krb5conf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// KDC is where one Kerberos server listens.
type KDC struct {
	// Network is "tcp", "udp", or empty for both.
	Network string
	Address string
}

// KDCs returns a realm's servers in the file's order. It leaves out an entry that cannot be used, and fails only if
// that leaves none.
func (s *Settings) KDCs(realm string) ([]KDC, error) {
	var kdcs []KDC
	var unusable error
	for _, entry := range s.profile.all("realms", realm, "kdc") {
		for _, text := range splitList(entry.value) { // Java allows several on a line.
			kdc, err := parseKDC(text)
			if err != nil {
				unusable = cmp.Or(unusable, entry.errorf("%w", err))
				continue
			}
			kdcs = append(kdcs, kdc)
		}
	}
	if len(kdcs) == 0 {
		return nil, unusable
	}
	return kdcs, nil
}

func parseKDC(text string) (KDC, error) {
	if strings.Contains(text, "://") {
		return KDC{}, errors.New("a KDC proxy is not supported: name a KDC as host or host:port")
	}
	network, address, hasNetwork := strings.Cut(text, "/")
	if !hasNetwork {
		network = ""
		address = text
	}
	network = strings.ToLower(network)
	host, port, err := net.SplitHostPort(address)
	if err != nil { // There is no port, or the address is IPv6 without brackets.
		host = strings.Trim(address, "[]")
		port = "88"
	}
	_, err = strconv.ParseUint(port, 10, 16)
	isKnownNetwork := !hasNetwork || network == "tcp" || network == "udp"
	if err != nil || host == "" || !isKnownNetwork {
		return KDC{}, fmt.Errorf("%q is not host, host:port or [address]:port", text)
	}
	return KDC{Network: network, Address: net.JoinHostPort(host, port)}, nil
}
