// Package kerberos holds the service's one Kerberos identity, which Kafka and the Query Server share.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"ams-consumer/internal/textfile"
)

// Config names the identity and its files.
type Config struct {
	// Principal is name or name@REALM.
	Principal, Keytab, Krb5Conf string
	DisableFAST                 bool
}

// Identity logs in when it is first used, so that a KDC that is down is an outage and not a failed start.
type Identity struct {
	mu     sync.Mutex
	client *client.Client
}

// Load reads the keytab and krb5.conf.
func Load(c Config) (*Identity, error) {
	text, err := textfile.Read(c.Krb5Conf)
	if err != nil {
		return nil, fmt.Errorf("--kerberos-config: %w", err)
	}
	settings, err := config.NewFromString(text)
	if _, isIgnorable := errors.AsType[config.UnsupportedDirective](err); err != nil && !isIgnorable {
		return nil, fmt.Errorf("--kerberos-config: %s: %w", c.Krb5Conf, err)
	}
	keys, err := keytab.Load(c.Keytab)
	if err != nil {
		return nil, keytabError(c.Keytab, err)
	}
	name, realm, _ := strings.Cut(c.Principal, "@")
	realm = cmp.Or(realm, settings.LibDefaults.DefaultRealm)
	return &Identity{client: client.NewWithKeytab(name, realm, keys, settings, client.DisablePAFXFAST(c.DisableFAST))}, nil
}

// keytabError hides a parse error, in which the library quotes the keys.
func keytabError(path string, err error) error {
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return fmt.Errorf("--kerberos-keytab: %w", err)
	}
	return fmt.Errorf("--kerberos-keytab: %s is not a keytab", path)
}

// Client returns a client that is logged in. It renews its own tickets.
func (i *Identity) Client() (*client.Client, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if err := i.client.AffirmLogin(); err != nil {
		return nil, fmt.Errorf("logging in to Kerberos as %s: %w", i.client.Credentials.UserName(), err)
	}
	return i.client, nil
}

// Negotiate adds a SPNEGO header for the principal HTTP/host to a request.
func (i *Identity) Negotiate(request *http.Request) error {
	loggedIn, err := i.Client()
	if err != nil {
		return err
	}
	return spnego.SetSPNEGOHeader(loggedIn, request, "HTTP/"+request.URL.Hostname())
}
