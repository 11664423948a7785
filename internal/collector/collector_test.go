package collector

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func clientFor(t *testing.T, address string, config Config) *Client {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	config.URLs = []*url.URL{parsed}
	return New(config)[0]
}

func TestLocateKeepsAProxysPrefix(t *testing.T) {
	for configured, root := range map[string]string{
		"http://c:6188":                      "http://c:6188",
		"http://c:6188/":                     "http://c:6188",
		"http://c:6188" + MetricsPath:        "http://c:6188",
		"https://c/knox" + MetricsPath + "/": "https://c/knox",
	} {
		got := clientFor(t, configured, Config{}).Locate(&url.URL{Path: APIPath, RawQuery: "a=%"}).String()
		if want := root + APIPath + "?a=%"; got != want {
			t.Errorf("%s: got %s, want %s", configured, got, want)
		}
	}
}

func TestPostLogsInAfterAChallengeAndSendsTheBodyAgain(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != "{}" {
			t.Errorf("got the body %q, want {}", body)
		}
		if r.Header.Get("Authorization") == "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	if clientFor(t, server.URL, Config{}).Post(t.Context(), "{}") == nil {
		t.Error("a post without a login passed for delivered")
	}
	logIn := func(request *http.Request) error {
		request.Header.Set("Authorization", "Negotiate abc")
		return nil
	}
	if err := clientFor(t, server.URL, Config{Negotiate: logIn}).Post(t.Context(), "{}"); err != nil {
		t.Errorf("a post with a login failed: %v", err)
	}
}

func TestPingTellsAGatewayFromACollector(t *testing.T) {
	for name, want := range map[string]bool{GatewayName: true, "Jetty": false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Server", name)
		}))
		defer server.Close()
		got, err := clientFor(t, server.URL, Config{}).Ping(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if got != want {
			t.Errorf("%s: got isGateway %t, want %t", name, got, want)
		}
	}
}
