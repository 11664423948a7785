package pipeline

import "context"

// fenced is a context that checks the source's lease whenever it is asked whether it has ended, as it is before each
// attempt and each request. A timer would not do: a process that wakes from a freeze can send a Phoenix commit before
// the timer's goroutine has run. A context that is derived from a fenced one checks only once, as it is made.
type fenced struct {
	context.Context
	source Source
}

func (f fenced) Done() <-chan struct{} {
	f.source.CheckLease()
	return f.Context.Done()
}

func (f fenced) Err() error {
	f.source.CheckLease()
	return f.Context.Err()
}
