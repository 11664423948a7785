package kerberos

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const staleKeytab = "the KDC does not accept the key in --kerberos-keytab: export the keytab again"

// causes pair a part of the library's text with what it means. Its errors are chains of strings, with no types.
var causes = []struct{ sign, meaning string }{
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know --kerberos-principal"},
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know that service: name the server as its principal does, not by an alias or an IP address"},
	{"KDC_ERR_PREAUTH_FAILED", staleKeytab},
	{"KRB_AP_ERR_BAD_INTEGRITY", staleKeytab},
	{"error decrypting EncPart of AS_REP", staleKeytab},
	{"matching key not found in keytab", "--kerberos-keytab has no key of the version and type that the KDC uses: export the keytab again"},
	{"KRB_AP_ERR_SKEW", "this host's clock is too far from the KDC's"},
	{"clock skew", "this host's clock is too far from the KDC's"},
	{"FAST negotiation", "the KDC does not negotiate FAST: set --kerberos-disable-fast"},
	{"no KDCs defined", "--kerberos-config names no KDC for the realm, and files that it includes are not read"},
	{"any defined KDCs", "--kerberos-config names no KDC for the realm, and files that it includes are not read"},
}

var kdcCode = regexp.MustCompile(`\b(KDC|KRB)_(AP_)?ERR_\w+`)

// explain replaces the library's chain of steps with the cause.
func explain(err error) error {
	text := err.Error()
	for _, cause := range causes {
		if !strings.Contains(text, cause.sign) {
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
