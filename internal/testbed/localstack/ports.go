package localstack

import (
	"context"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// handedOut holds the ports that FreePort has tried, so that no two callers get the same one.
var handedOut sync.Map

// FreePort returns a loopback port that nothing listens on: preferred, if that is not 0 and is free. The others lie
// below the kernel's range for outgoing connections, which could take a server's port while it restarts.
func FreePort(preferred int) int {
	port := preferred
	for {
		if claimPort(port) {
			return port
		}
		port = 20_000 + rand.IntN(12_000)
	}
}

// claimPort reports whether a port is free, and was not handed out before.
func claimPort(port int) bool {
	if port == 0 {
		return false
	}
	if _, isTaken := handedOut.LoadOrStore(port, true); isTaken {
		return false
	}
	listener, err := net.Listen("tcp", Address(port))
	if err != nil {
		return false
	}
	listener.Close()
	return true
}

// Address returns a port's address on loopback.
func Address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func listening(address string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err == nil {
			conn.Close()
		}
		return err == nil
	}
}
