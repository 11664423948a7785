package main

import (
	"crypto/tls"
	"errors"
	"net/http"

	"ams-consumer/internal/credentials"
	"ams-consumer/internal/kerberos"
	"ams-consumer/internal/stream"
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

	KerberosPrincipal   string `group:"security" placeholder:"NAME" help:"Principal for gssapi, spnego and collectors that ask for a login."`
	KerberosKeytab      string `group:"security" placeholder:"FILE" help:"Keytab of that principal."`
	KerberosConfig      string `group:"security" default:"/etc/krb5.conf" help:"Kerberos configuration."`
	KerberosDisableFast bool   `group:"security" help:"Do not negotiate FAST, which Active Directory may refuse."`

	// kerberosIdentity loads the one identity that every client shares.
	kerberosIdentity func() (*kerberos.Identity, error)
}

func (s *securitySettings) validateSecurity() error {
	hasKafkaPassword := s.KafkaSASL != "none" && s.KafkaSASL != "gssapi"
	usesKerberos := s.KafkaSASL == "gssapi" || s.PhoenixAuth == "spnego"
	switch {
	case (s.KafkaTLSCert == "") != (s.KafkaTLSKey == ""):
		return errors.New("--kafka-tls-cert and --kafka-tls-key go together")
	case hasKafkaPassword != (s.KafkaUsername != ""):
		return errors.New("--kafka-username goes together with --kafka-sasl plain, scram-sha-256 or scram-sha-512")
	case (s.PhoenixAuth == "basic") != (s.PhoenixUsername != ""):
		return errors.New("--phoenix-username goes together with --phoenix-auth basic")
	case usesKerberos && (s.KerberosPrincipal == "" || s.KerberosKeytab == ""):
		return errors.New("gssapi and spnego need --kerberos-principal and --kerberos-keytab")
	}
	return nil
}

// kafkaTLS returns nil if Kafka is reached without TLS.
func (s *securitySettings) kafkaTLS() (*tls.Config, error) {
	if !s.KafkaTLS && s.KafkaTLSCA == "" && s.KafkaTLSCert == "" {
		return nil, nil //nolint:nilnil // To Go's dialers, no configuration means no TLS.
	}
	config, err := credentials.ClientTLS(credentials.File{Flag: "--kafka-tls-ca", Path: s.KafkaTLSCA})
	if err != nil || s.KafkaTLSCert == "" {
		return config, err
	}
	pair, err := credentials.KeyPair(
		credentials.File{Flag: "--kafka-tls-cert", Path: s.KafkaTLSCert},
		credentials.File{Flag: "--kafka-tls-key", Path: s.KafkaTLSKey},
	)
	if err != nil {
		return nil, err
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func (s *securitySettings) loadKerberosIdentity() (*kerberos.Identity, error) {
	return kerberos.Load(kerberos.Config{
		Principal:   s.KerberosPrincipal,
		Keytab:      s.KerberosKeytab,
		Krb5Conf:    s.KerberosConfig,
		DisableFAST: s.KerberosDisableFast,
	})
}

func (s *securitySettings) kafkaLogin() (stream.Login, error) {
	switch s.KafkaSASL {
	case "none":
		return stream.Login{}, nil
	case "gssapi":
		identity, err := s.kerberosIdentity()
		return stream.KerberosLogin(identity, s.KafkaKerberosService), err
	default:
		file := credentials.File{Flag: "--kafka-password-file", Path: s.KafkaPasswordFile}
		secret, err := credentials.Password(file, "AMS_CONSUMER_KAFKA_PASSWORD")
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
		file := credentials.File{Flag: "--phoenix-password-file", Path: s.PhoenixPasswordFile}
		secret, err := credentials.Password(file, "AMS_CONSUMER_PHOENIX_PASSWORD")
		return func(request *http.Request) error {
			request.SetBasicAuth(s.PhoenixUsername, secret)
			return nil
		}, err
	default:
		return func(*http.Request) error { return nil }, nil
	}
}
