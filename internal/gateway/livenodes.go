package gateway

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"ams-consumer/internal/collector"
	"ams-consumer/internal/render"
)

// serveLiveNodes tells a Java sink where to post. It depends on nothing, because after an error or a wait of 2 s the
// sink posts nowhere, or finds the real collectors.
func (g *gateway) serveLiveNodes(w http.ResponseWriter, r *http.Request) {
	hosts := g.advertise
	if len(hosts) == 0 {
		hosts = []string{ownHost(r)}
	}
	w.Header().Set("Server", collector.GatewayName)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, render.JSON(hosts)) // The client may have gone.
}

// ownHost returns the name by which the client reached the gateway, in the form that a sink puts into a URL.
func ownHost(r *http.Request) string {
	address := url.URL{Host: r.Host}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && address.Hostname() == "" {
		address.Host = local.String() // HTTP/1.0 needs no Host header.
	}
	if strings.Contains(address.Hostname(), ":") {
		return "[" + address.Hostname() + "]"
	}
	return address.Hostname()
}
