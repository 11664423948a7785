package localstack

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
)

var (
	//go:embed kdc.pom.xml
	kdcPOM string
	//go:embed LoopbackKdc.java
	loopbackKDC string
)

// Realm is that of every KDC.
const Realm = "AMS.TEST"

const krb5Conf = `[libdefaults]
  default_realm = %[1]s
  udp_preference_limit = 1
  dns_lookup_kdc = false
  dns_lookup_realm = false
  # As RHEL 9 ships it.
  dns_canonicalize_hostname = fallback

[realms]
  %[1]s = {
    kdc = %[2]s
  }
`

// KDC is an Apache Kerby Kerberos server.
type KDC struct{ *Server }

// Config returns the path of a krb5.conf that names this KDC.
func (k *KDC) Config() string { return k.path("krb5.conf") }

// Keytab returns the path of a principal's keytab.
func (k *KDC) Keytab(principal string) string {
	return k.path(strings.ReplaceAll(principal, "/", "_") + ".keytab")
}

// StartKDC starts a KDC with these principals, given without the realm. Close also ends it. A restart
// changes the keys.
func (s *Stack) StartKDC(ctx context.Context, principals ...string) (*KDC, error) {
	jars, err := s.resolve(ctx, "Kerby", kdcPOM)
	if err != nil {
		return nil, err
	}
	server, err := s.newServer("the KDC")
	if err != nil {
		return nil, err
	}
	const source = "LoopbackKdc.java"
	k := &KDC{Server: server}
	port := FreePort(0)
	if err := k.write(source, loopbackKDC); err != nil {
		return nil, err
	}
	if err := k.write("krb5.conf", fmt.Sprintf(krb5Conf, Realm, Address(port))); err != nil {
		return nil, err
	}
	k.args = []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", jars, k.path(source), Realm, strconv.Itoa(port)}
	for _, principal := range principals {
		k.args = append(k.args, principal, k.Keytab(principal))
	}
	k.isReady = listening(Address(port))
	return k, k.Start(ctx)
}
