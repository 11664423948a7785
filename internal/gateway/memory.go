package gateway

import (
	"errors"
	"sync"
	"time"
)

const (
	// Bodies of up to smallBodyBytes share poolBytes. Every Ambari daemon's body is one of these.
	smallBodyBytes = 1<<20 + 128<<10
	poolBytes      = 32 << 20
	// An ordinary body declares a length of at most ordinaryBodyBytes, and is not compressed. Only those may use the
	// last reserveBytes of the pool, so that a crowd of larger bodies never keeps a daemon waiting.
	ordinaryBodyBytes = 64 << 10
	reserveBytes      = 8 << 20
	// slots is how many other bodies are in hand at once. A slot has room for any body, so its holder always finishes.
	slots = 2

	// maxMemoryWait leaves some of readTimeout for the rest of the body. A late 200 loses less than a prompt 503.
	maxMemoryWait = 15 * time.Second
	memoryPoll    = 20 * time.Millisecond
	// slowClientTime is how long a client may take over its body while another waits for the memory that it holds.
	slowClientTime = 2 * time.Second
)

var errNoMemory = errors.New("the gateway has too many bodies in hand: add a gateway")

// memory bounds the bodies that the whole process holds.
type memory struct {
	mu                   sync.Mutex
	freeBytes, freeSlots int
	// reading holds the leases whose bodies are still arriving.
	reading map[*lease]bool
	// isPoolShort says that a small body has had to wait since lastSweep.
	isPoolShort bool
	lastSweep   time.Time
}

func newMemory() *memory {
	return &memory{freeBytes: poolBytes, freeSlots: slots, reading: map[*lease]bool{}}
}

// lease is one body's part of the memory: some bytes of the pool, or a slot.
type lease struct {
	memory  *memory
	client  *clientReader
	bytes   int
	hasSlot bool
	// isOrdinary lets the lease use the pool's reserve.
	isOrdinary bool
	// waited is how long it has waited for memory.
	waited time.Duration
}

func (m *memory) newLease(client *clientReader, isOrdinary bool) *lease {
	l := &lease{memory: m, client: client, isOrdinary: isOrdinary}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading[l] = true
	return l
}

// grow waits until the lease may hold more bytes.
func (l *lease) grow(more int) error {
	for !l.tryGrow(more) {
		if l.waited >= maxMemoryWait {
			return errNoMemory
		}
		began := time.Now()
		time.Sleep(memoryPoll)
		l.waited += time.Since(began)
	}
	return nil
}

func (l *lease) tryGrow(more int) bool {
	m := l.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	isSmall := l.bytes+more <= smallBodyBytes
	available := m.freeBytes
	if !l.isOrdinary {
		available -= reserveBytes
	}
	switch {
	case l.hasSlot:
	case isSmall && more <= available:
		m.freeBytes -= more
		l.bytes += more
	case m.freeSlots > 0:
		m.freeSlots--
		m.freeBytes += l.bytes
		l.bytes = 0
		l.hasSlot = true
	default:
		m.cutOffSlowClients(isSmall)
		return false
	}
	return true
}

// cutOffSlowClients frees the slots that slow clients hold, and their part of the pool if that is short too.
func (m *memory) cutOffSlowClients(isPoolShort bool) {
	m.isPoolShort = m.isPoolShort || isPoolShort
	if time.Since(m.lastSweep) < memoryPoll {
		return // Thousands may be waiting, and one sweep serves them all.
	}
	for l := range m.reading {
		if l.hasSlot || m.isPoolShort {
			l.client.cutOffIfSlowerThan(slowClientTime)
		}
	}
	m.lastSweep = time.Now()
	m.isPoolShort = false
}

// endReading says that the client can no longer be slow.
func (l *lease) endReading() {
	l.memory.mu.Lock()
	defer l.memory.mu.Unlock()
	delete(l.memory.reading, l)
}

func (l *lease) release() {
	m := l.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	m.freeBytes += l.bytes
	if l.hasSlot {
		m.freeSlots++
	}
}
