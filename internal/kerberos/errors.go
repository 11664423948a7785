package kerberos

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	unknownClient  = "the KDC does not know --kerberos-principal"
	unknownService = "the KDC does not know that service: " +
		"name the server as its principal does, not by an alias or an IP address"
	staleKeytab = "the KDC does not accept the key in --kerberos-keytab: export the keytab again"
	missingKey  = "--kerberos-keytab has no key of the version and type that the KDC uses: export the keytab again"
	clockSkew   = "this host's clock is too far from the KDC's"
	noFAST      = "the KDC does not negotiate FAST: set --kerberos-disable-fast"
	noKDC       = "--kerberos-config names no KDC for the realm, and files that it includes are not read"
)

// causes pair a part of a gokrb5 error's text with what it means. gokrb5 chains its errors as strings, with no types.
var causes = []struct{ substring, meaning string }{
	{substring: "KDC_ERR_C_PRINCIPAL_UNKNOWN", meaning: unknownClient},
	{substring: "KDC_ERR_S_PRINCIPAL_UNKNOWN", meaning: unknownService},
	{substring: "KDC_ERR_PREAUTH_FAILED", meaning: staleKeytab},
	{substring: "KRB_AP_ERR_BAD_INTEGRITY", meaning: staleKeytab},
	{substring: "error decrypting EncPart of AS_REP", meaning: staleKeytab},
	{substring: "matching key not found in keytab", meaning: missingKey},
	{substring: "KRB_AP_ERR_SKEW", meaning: clockSkew},
	{substring: "clock skew", meaning: clockSkew},
	{substring: "FAST negotiation", meaning: noFAST},
	{substring: "no KDCs defined", meaning: noKDC},
	{substring: "any defined KDCs", meaning: noKDC},
}

var kdcCode = regexp.MustCompile(`\b(KDC|KRB)_(AP_)?ERR_\w+`)

// explain replaces gokrb5's chain of failed steps with their cause, if it knows the cause.
func explain(err error) error {
	text := err.Error()
	for _, cause := range causes {
		if !strings.Contains(text, cause.substring) {
			continue
		}
		if code := kdcCode.FindString(text); code != "" {
			return fmt.Errorf("%s (%s)", cause.meaning, code)
		}
		return errors.New(cause.meaning)
	}
	if _, detail, ok := strings.Cut(text, "error sending to a KDC: "); ok {
		return fmt.Errorf("no KDC answers: %s", detail)
	}
	return err
}
