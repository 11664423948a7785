package health

import (
	"fmt"
	"net/http"
	"strings"
)

// ServeLive answers /healthz. A restart cures no outage, so it is always 200.
func ServeLive(w http.ResponseWriter, _ *http.Request) {
	fmt.Fprintln(w, "ok")
}

// ServeReady answers /readyz: 200, or 503 with a line for each cause.
func (b *Board) ServeReady(w http.ResponseWriter, _ *http.Request) {
	if problems := b.Problems(); len(problems) > 0 {
		http.Error(w, strings.Join(problems, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}
