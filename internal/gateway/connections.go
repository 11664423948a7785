package gateway

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// maxConnections bounds the memory of connections, each of which takes some 20 KiB.
const maxConnections = 10_000

// connections makes room for a new connection by closing the one that has been quiet for longest. Refusing the new one
// instead would let idle clients shut out the rest.
type connections struct {
	limit int

	mu sync.Mutex
	// byActivity lists the connections, the most recently active last.
	byActivity list.List
	places     map[net.Conn]*list.Element
}

func newConnections(limit int) *connections {
	return &connections{limit: limit, places: map[net.Conn]*list.Element{}}
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	place, isKnown := c.places[conn]
	switch {
	case state == http.StateNew:
		c.places[conn] = c.byActivity.PushBack(conn)
	case !isKnown:
	case state == http.StateClosed:
		c.forget(conn)
	default:
		c.byActivity.MoveToBack(place)
	}
	if len(c.places) > c.limit {
		quietest := c.byActivity.Front().Value.(net.Conn)
		c.forget(quietest)
		go quietest.Close() // Closing a TLS connection writes to it, which can block.
	}
}

func (c *connections) forget(conn net.Conn) {
	c.byActivity.Remove(c.places[conn])
	delete(c.places, conn)
}
