// Package retry waits and repeats, for as long as a context lasts.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	firstDelay = 100 * time.Millisecond
	maxDelay   = 4 * time.Second
)

// Observer is told how each attempt went, as a health.Watch is.
type Observer interface {
	// Set takes the result of the latest attempt.
	Set(err error)
	// Drop says that there will be no more attempts.
	Drop()
}

// Permanent marks an error that Until must return instead of trying again.
func Permanent(err error) error { return backoff.Permanent(err) }

// Until calls attempt, with growing delays, until it succeeds. It fails only when ctx ends or an error is Permanent.
func Until(ctx context.Context, observer Observer, attempt func() error) error {
	defer observer.Drop()
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval = firstDelay
	delays.MaxInterval = maxDelay
	for ctx.Err() == nil {
		err := attempt()
		if err == nil {
			observer.Set(nil)
			return nil
		}
		if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
			return permanent.Err
		}
		if ctx.Err() == nil {
			observer.Set(err)
		}
		Sleep(ctx, delays.NextBackOff())
	}
	return ctx.Err()
}

// Every calls task after each interval, until ctx ends.
func Every(ctx context.Context, interval time.Duration, observer Observer, task func(context.Context) error) {
	defer observer.Drop()
	for Sleep(ctx, interval) {
		err := task(ctx)
		if ctx.Err() == nil {
			observer.Set(err)
		}
	}
}

// Sleep waits for d, and reports whether it did so before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
