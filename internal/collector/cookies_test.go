package collector

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheLoginCookieServesOnlyOurOwnRequests(t *testing.T) {
	const cookie = `hadoop.auth="u=ams&t=kerberos&s=a+b="`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "":
			w.Header().Set("Set-Cookie", cookie+"; Path=/; HttpOnly")
		case r.Header.Get("Cookie") != cookie:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	logins := 0
	client := clientFor(t, server.URL, Config{Negotiate: func(request *http.Request) error {
		logins++
		request.Header.Set("Authorization", "Negotiate abc")
		return nil
	}})
	for range 3 {
		if err := client.Post(t.Context(), "{}"); err != nil {
			t.Fatal(err)
		}
	}
	if logins != 1 {
		t.Errorf("three posts took %d logins, want 1", logins)
	}

	passed, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+MetricsPath, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := client.RoundTrip(passed)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("another's request got HTTP %d, want 401", response.StatusCode)
	}
}
