// Package kerberos holds the service's one Kerberos identity, which Kafka and the Query Server share.
package kerberos

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Config names the identity and its files.
type Config struct {
	// Principal is name or name@REALM.
	Principal, Keytab, Krb5Conf string
	DisableFAST                 bool
}

// Identity logs in when it is first used, so that a KDC that is down is an outage and not a failed start.
type Identity struct {
	principal        string
	keytabPrincipals []string

	mu     sync.Mutex
	client *client.Client
}

// Load reads the keytab and krb5.conf.
func Load(c Config) (*Identity, error) {
	settings, err := readConfig(c.Krb5Conf)
	if err != nil {
		return nil, fmt.Errorf("--kerberos-config: %w", err)
	}
	keys, err := readKeytab(c.Keytab)
	if err != nil {
		return nil, fmt.Errorf("--kerberos-keytab: %w", err)
	}
	name, realm, _ := strings.Cut(c.Principal, "@")
	realm = cmp.Or(realm, settings.LibDefaults.DefaultRealm)
	if realm == "" {
		return nil, fmt.Errorf("--kerberos-principal: %s sets no default_realm, so write %s@REALM", c.Krb5Conf, name)
	}
	return &Identity{
		principal:        name + "@" + realm,
		keytabPrincipals: principalsOf(keys),
		client:           client.NewWithKeytab(name, realm, keys, settings, client.DisablePAFXFAST(c.DisableFAST)),
	}, nil
}

// logIn asks the KDC only if there is no valid ticket. The gokrb5 client renews its ticket by itself.
func (i *Identity) logIn() error {
	if !slices.Contains(i.keytabPrincipals, i.principal) {
		return fmt.Errorf("--kerberos-keytab has no key for it, only for %v", i.keytabPrincipals)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if err := i.client.AffirmLogin(); err != nil {
		return explain(err)
	}
	return nil
}

func (i *Identity) ticket(service, host string) (ticket messages.Ticket, key types.EncryptionKey, err error) {
	if err := i.logIn(); err != nil {
		return ticket, key, fmt.Errorf("logging in to Kerberos as %s: %w", i.principal, err)
	}
	principal := service + "/" + strings.ToLower(host) // RFC 4120 writes host names in lower case.
	ticket, key, err = i.client.GetServiceTicket(principal)
	if err != nil {
		err = fmt.Errorf("getting a Kerberos ticket for %s: %w", principal, explain(err))
	}
	return ticket, key, err
}

// Token returns the first GSSAPI token for the principal service/host, and the session's key. It does not ask for
// mutual authentication.
func (i *Identity) Token(service, host string) ([]byte, types.EncryptionKey, error) {
	ticket, key, err := i.ticket(service, host)
	if err != nil {
		return nil, key, err
	}
	flags := []int{gssapi.ContextFlagInteg, gssapi.ContextFlagConf}
	request, err := spnego.NewKRB5TokenAPREQ(i.client, ticket, key, flags, nil)
	if err != nil {
		return nil, key, err
	}
	token, err := request.Marshal()
	return token, key, err
}

// Negotiate adds a SPNEGO header for the principal HTTP/host to a request.
func (i *Identity) Negotiate(request *http.Request) error {
	ticket, key, err := i.ticket("HTTP", request.URL.Hostname())
	if err != nil {
		return err
	}
	offer, err := spnego.NewNegTokenInitKRB5(i.client, ticket, key)
	if err != nil {
		return err
	}
	token, err := (&spnego.SPNEGOToken{Init: true, NegTokenInit: offer}).Marshal()
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(token))
	return nil
}
