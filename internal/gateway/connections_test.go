package gateway

import (
	"io"
	"net/http"
	"testing"
)

func TestANewConnectionClosesTheQuietest(t *testing.T) {
	h := start(t, setup{connectionLimit: 2})
	request := postLine + sized(oneMessage)
	busy := h.dial()
	quiet := h.dial()
	// Connections are accepted in order, so the reply on the later one shows that both are tracked.
	quiet.send(request).reply()
	for range 5 {
		busy.send(request).reply()
	}
	expect(t, "status on the new connection", h.ask(request).status, http.StatusOK)
	_, err := quiet.replies.ReadByte()
	expect(t, "read of the quiet connection", err, io.EOF)
	expect(t, "status on the busy connection", busy.send(request).reply().status, http.StatusOK)
}
