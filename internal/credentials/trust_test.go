package credentials

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type issued struct {
	cert *x509.Certificate
	key  ed25519.PrivateKey
}

// issue signs a template, with its own key if there is no authority.
func issue(t *testing.T, template x509.Certificate, authority *issued) *issued {
	t.Helper()
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	if authority == nil {
		authority = &issued{cert: &template, key: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, authority.cert, public, authority.key)
	if err != nil {
		t.Fatal(err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &issued{cert: cert, key: key}
}

func named(commonName string, dnsNames ...string) x509.Certificate {
	return x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: dnsNames}
}

func authority(t *testing.T, name string, parent *issued, permitted ...string) *issued {
	t.Helper()
	template := named(name)
	template.IsCA = true
	template.BasicConstraintsValid = true
	template.PermittedDNSDomains = permitted
	return issue(t, template, parent)
}

func trustIn(t *testing.T, allowCommonName bool, roots ...*issued) *Trust {
	t.Helper()
	var text []byte
	for _, root := range roots {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.cert.Raw})...)
	}
	file := File{Flag: "--ca", Path: filepath.Join(t.TempDir(), "ca")}
	if err := os.WriteFile(file.Path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	trust, err := LoadTrust(TrustConfig{Authorities: file, AllowCommonName: allowCommonName})
	if err != nil {
		t.Fatal(err)
	}
	return trust
}

// handshake returns the client's error, or "".
func handshake(t *testing.T, trust *Trust, host string, chain ...*issued) string {
	t.Helper()
	served := tls.Certificate{PrivateKey: chain[0].key}
	for _, link := range chain {
		served.Certificate = append(served.Certificate, link.cert.Raw)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{served}})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake() // The client's error is the one that counts.
			conn.Close()
		}
	}()
	config := trust.ClientConfig(host)
	config.ServerName = host
	conn, err := tls.Dial("tcp", listener.Addr().String(), config)
	if err != nil {
		return err.Error()
	}
	conn.Close()
	return ""
}

func TestServersAreVerified(t *testing.T) {
	root := authority(t, "root", nil)
	middle := authority(t, "middle", root)
	constrained := authority(t, "constrained", nil, "other.test")
	stranger := authority(t, "stranger", nil)
	selfSigned := issue(t, named("a.test"), nil)
	expired := named("a.test")
	expired.NotAfter = time.Now().Add(-time.Hour)
	byAddress := named("server")
	byAddress.IPAddresses = []net.IP{net.IPv4(10, 0, 0, 1)}
	by := func(signer *issued, template x509.Certificate) []*issued {
		return []*issued{issue(t, template, signer), middle}
	}

	const needsFlag = "--tls-common-name"
	for _, c := range []struct {
		name, host string
		chain      []*issued
		// These are in the error without the flag and with it, or empty if there is none.
		strict, lenient string
	}{
		{name: "DNS name", host: "a.test", chain: by(middle, named("x", "a.test"))},
		{name: "IP address", host: "10.0.0.1", chain: by(root, byAddress)},
		{name: "another IP address", host: "10.0.0.2", chain: by(root, byAddress), strict: "not 10", lenient: "not 10"},
		{name: "Common Name", host: "a.test", chain: by(middle, named("A.Test")), strict: needsFlag},
		{name: "wildcard", host: "a.b.test", chain: by(root, named("*.b.test")), strict: needsFlag},
		{name: "address as Common Name", host: "10.0.0.1", chain: by(root, named("10.0.0.1")), strict: needsFlag},
		{name: "self-signed", host: "a.test", chain: []*issued{selfSigned}, strict: needsFlag},
		{name: "another name", host: "b.test", chain: by(root, named("a.test")), strict: "not b", lenient: "not b"},
		{
			name: "DNS names overrule", host: "a.test", chain: by(root, named("a.test", "b.test")),
			strict: "valid for b.test", lenient: "valid for b.test",
		},
		{
			name: "unknown authority", host: "a.test", chain: by(stranger, named("a.test")),
			strict: "unknown authority", lenient: "unknown authority",
		},
		{name: "expired", host: "a.test", chain: by(root, expired), strict: "expired", lenient: "expired"},
		{
			name: "name constraints", host: "a.test", chain: by(constrained, named("a.test")),
			strict: needsFlag, lenient: "name constraints",
		},
	} {
		for allowCommonName, want := range map[bool]string{false: c.strict, true: c.lenient} {
			got := handshake(t, trustIn(t, allowCommonName, root, constrained, selfSigned), c.host, c.chain...)
			if (got == "") != (want == "") {
				t.Errorf("%s, with the flag %t: got %q, want %q", c.name, allowCommonName, got, want)
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s, with the flag %t: %q lacks %q", c.name, allowCommonName, got, want)
			}
		}
	}
}

func TestABadFileKeepsTheFormerAuthorities(t *testing.T) {
	root := authority(t, "root", nil)
	trust := trustIn(t, false, root)
	if err := os.WriteFile(trust.Paths()[0], nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if trust.Reload() == nil {
		t.Error("an empty file was reloaded")
	}
	if got := handshake(t, trust, "a.test", issue(t, named("x", "a.test"), root)); got != "" {
		t.Error(got)
	}
}
