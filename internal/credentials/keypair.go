package credentials

import (
	"crypto/tls"
	"fmt"
	"sync/atomic"
)

// KeyPair is a certificate chain and its key. It is safe for concurrent use.
type KeyPair struct {
	certificate, key File
	current          atomic.Pointer[tls.Certificate]
}

// LoadKeyPair reads a PEM certificate chain and its key.
func LoadKeyPair(certificate, key File) (*KeyPair, error) {
	k := &KeyPair{certificate: certificate, key: key}
	return k, k.Reload()
}

// Current returns the last pair whose halves matched.
func (k *KeyPair) Current() *tls.Certificate { return k.current.Load() }

// Paths returns the two files.
func (k *KeyPair) Paths() []string { return pathsOf(k.certificate, k.key) }

// Reload reads both files again.
func (k *KeyPair) Reload() error {
	certificatePEM, err := k.certificate.read()
	if err != nil {
		return err
	}
	keyPEM, err := k.key.read()
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair([]byte(certificatePEM), []byte(keyPEM))
	if err != nil {
		return fmt.Errorf("%s and %s: %w", k.certificate.Flag, k.key.Flag, err)
	}
	k.current.Store(&pair)
	return nil
}

// ServerConfig returns a configuration that serves the current pair to each new connection.
func (k *KeyPair) ServerConfig() *tls.Config {
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return k.Current(), nil }
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: current}
}
