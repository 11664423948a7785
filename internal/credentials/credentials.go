// Package credentials reads certificates, keys and passwords. Each error names the flag that gave the file, and none
// holds a secret.
package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"ams-consumer/internal/textfile"
)

// File is a path, and the flag that gave it. The path is empty if the flag was not set.
type File struct{ Flag, Path string }

func (f File) read() (string, error) {
	text, err := textfile.Read(f.Path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Flag, err)
	}
	return text, nil
}

// ClientTLS returns a configuration that trusts the certificates in a file, or the system's if there is no file.
func ClientTLS(authorities File) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authorities.Path == "" {
		return config, nil
	}
	pem, err := authorities.read()
	if err != nil {
		return nil, err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", authorities.Flag, authorities.Path)
	}
	return config, nil
}

// KeyPair reads a PEM certificate chain and its key.
func KeyPair(certificate, key File) (tls.Certificate, error) {
	certificatePEM, err := certificate.read()
	if err != nil {
		return tls.Certificate{}, err
	}
	keyPEM, err := key.read()
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair([]byte(certificatePEM), []byte(keyPEM))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s and %s: %w", certificate.Flag, key.Flag, err)
	}
	return pair, nil
}

// Password reads a secret from its file, without the line end that editors add, or else from its variable.
func Password(file File, variable string) (string, error) {
	secret := os.Getenv(variable)
	if file.Path != "" {
		text, err := file.read()
		if err != nil {
			return "", err
		}
		secret = text
	}
	secret = strings.TrimRight(secret, "\r\n")
	if secret == "" {
		return "", fmt.Errorf("the password is missing or empty: give %s, or set %s", file.Flag, variable)
	}
	return secret, nil
}
