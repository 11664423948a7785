package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"ams-consumer/internal/kerberos"
	"ams-consumer/internal/stream"
	"ams-consumer/internal/textfile"
)

// No flag takes a password: it would show in the process list.
type securitySettings struct {
	KafkaTLS             bool   `group:"security" name:"kafka-tls" help:"Use TLS to Kafka. Any other --kafka-tls flag implies it."`
	KafkaTLSCA           string `group:"security" name:"kafka-tls-ca" placeholder:"FILE" help:"PEM certificates to trust instead of the system's."`
	KafkaTLSCert         string `group:"security" name:"kafka-tls-cert" placeholder:"FILE" help:"PEM client certificate."`
	KafkaTLSKey          string `group:"security" name:"kafka-tls-key" placeholder:"FILE" help:"PEM key of the client certificate."`
	KafkaSASL            string `group:"security" name:"kafka-sasl" default:"none" enum:"none,plain,scram-sha-256,scram-sha-512,gssapi" help:"none, plain, scram-sha-256, scram-sha-512 or gssapi."`
	KafkaUsername        string `group:"security" placeholder:"NAME" help:"User for plain and SCRAM."`
	KafkaPasswordFile    string `group:"security" placeholder:"FILE" help:"File with that user's password. Or set AMS_CONSUMER_KAFKA_PASSWORD."`
	KafkaKerberosService string `group:"security" default:"kafka" help:"First part of the brokers' principals."`

	PhoenixTLSCA        string `group:"security" name:"phoenix-tls-ca" placeholder:"FILE" help:"PEM certificates to trust for https Query Servers."`
	PhoenixAuth         string `group:"security" default:"none" enum:"none,basic,spnego" help:"none, basic or spnego."`
	PhoenixUsername     string `group:"security" placeholder:"NAME" help:"User for basic."`
	PhoenixPasswordFile string `group:"security" placeholder:"FILE" help:"File with that user's password. Or set AMS_CONSUMER_PHOENIX_PASSWORD."`
	CollectorTLSCA      string `group:"security" name:"collector-tls-ca" placeholder:"FILE" help:"PEM certificates to trust for https collectors."`

	KerberosPrincipal   string `group:"security" placeholder:"NAME" help:"Principal for gssapi and spnego."`
	KerberosKeytab      string `group:"security" placeholder:"FILE" help:"Keytab of that principal."`
	KerberosConfig      string `group:"security" default:"/etc/krb5.conf" help:"Kerberos configuration."`
	KerberosDisableFast bool   `group:"security" help:"Do not negotiate FAST, which Active Directory may refuse."`

	identity *kerberos.Identity
}

func (s *securitySettings) validateSecurity() error {
	hasKafkaPassword := s.KafkaSASL != "none" && s.KafkaSASL != "gssapi"
	switch {
	case (s.KafkaTLSCert == "") != (s.KafkaTLSKey == ""):
		return errors.New("--kafka-tls-cert and --kafka-tls-key go together")
	case hasKafkaPassword != (s.KafkaUsername != ""):
		return errors.New("--kafka-username goes together with --kafka-sasl plain, scram-sha-256 or scram-sha-512")
	case (s.PhoenixAuth == "basic") != (s.PhoenixUsername != ""):
		return errors.New("--phoenix-username goes together with --phoenix-auth basic")
	case (s.KafkaSASL == "gssapi" || s.PhoenixAuth == "spnego") && (s.KerberosPrincipal == "" || s.KerberosKeytab == ""):
		return errors.New("gssapi and spnego need --kerberos-principal and --kerberos-keytab")
	}
	return nil
}

// trusting returns a TLS configuration that trusts the certificates in a file, or the system's if path is empty.
func trusting(flag, path string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path == "" {
		return config, nil
	}
	pem, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", flag, path)
	}
	return config, nil
}

func (s *securitySettings) usesKafkaTLS() bool {
	return s.KafkaTLS || s.KafkaTLSCA != "" || s.KafkaTLSCert != ""
}

func (s *securitySettings) kafkaTLS() (*tls.Config, error) {
	config, err := trusting("--kafka-tls-ca", s.KafkaTLSCA)
	if err != nil || s.KafkaTLSCert == "" {
		return config, err
	}
	cert, certErr := textfile.Read(s.KafkaTLSCert)
	key, keyErr := textfile.Read(s.KafkaTLSKey)
	pair, pairErr := tls.X509KeyPair([]byte(cert), []byte(key))
	if err := cmp.Or(certErr, keyErr, pairErr); err != nil {
		return nil, fmt.Errorf("--kafka-tls-cert and --kafka-tls-key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

// password reads a secret from its file, without the line end that editors add, or else from its variable.
func password(flag, path, variable string) (secret string, err error) {
	if secret = os.Getenv(variable); path != "" {
		if secret, err = textfile.Read(path); err != nil {
			return "", fmt.Errorf("%s: %w", flag, err)
		}
	}
	if secret = strings.TrimRight(secret, "\r\n"); secret == "" {
		return "", fmt.Errorf("the password is missing or empty: give %s, or set %s", flag, variable)
	}
	return secret, nil
}

func (s *securitySettings) kerberosIdentity() (identity *kerberos.Identity, err error) {
	if s.identity == nil {
		s.identity, err = kerberos.Load(kerberos.Config{
			Principal: s.KerberosPrincipal, Keytab: s.KerberosKeytab, Krb5Conf: s.KerberosConfig, DisableFAST: s.KerberosDisableFast,
		})
	}
	return s.identity, err
}

func (s *securitySettings) kafkaLogin() (stream.Login, error) {
	switch s.KafkaSASL {
	case "none":
		return stream.Login{}, nil
	case "gssapi":
		identity, err := s.kerberosIdentity()
		return stream.KerberosLogin(identity, s.KafkaKerberosService), err
	default:
		secret, err := password("--kafka-password-file", s.KafkaPasswordFile, "AMS_CONSUMER_KAFKA_PASSWORD")
		if err != nil {
			return stream.Login{}, err
		}
		return stream.PasswordLogin(s.KafkaSASL, s.KafkaUsername, secret)
	}
}

func (s *securitySettings) phoenixLogin() (func(*http.Request) error, error) {
	switch s.PhoenixAuth {
	case "spnego":
		identity, err := s.kerberosIdentity()
		return identity.Negotiate, err
	case "basic":
		secret, err := password("--phoenix-password-file", s.PhoenixPasswordFile, "AMS_CONSUMER_PHOENIX_PASSWORD")
		return func(request *http.Request) error {
			request.SetBasicAuth(s.PhoenixUsername, secret)
			return nil
		}, err
	default:
		return func(*http.Request) error { return nil }, nil
	}
}
