package rollup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"ams-consumer/internal/schema"
)

const (
	// restTime is how long a window must have had no late row before it is repaired.
	restTime = 20 * time.Second
	// maxWait is how long a window waits for that rest.
	maxWait = 10 * time.Minute

	// A window that keeps getting late rows, as from a stopped clock, is repaired ever more seldom after freeRepairs.
	freeRepairs = 5
	firstPause  = 30 * time.Second
	maxPause    = time.Hour
)

// Window names a window in the ledger.
type Window struct {
	Tier  string
	Start int64
}

// Entry is what the ledger holds of a window. Marking it gives it a new token, and a repair stores the token that it
// saw beside that. They differ while work is due, so a crash or a later row only repeats work.
type Entry struct {
	Window
	Token, MarkedAt int64

	RepairedToken int64
	// RepairedAt is when the latest repair began, and Repairs how many there have been.
	RepairedAt, Repairs int64
	// IsFinal says that the collector could no longer overwrite that repair.
	IsFinal bool
}

// Ledger is the table of late windows.
type Ledger interface {
	// MarkWindows writes the Token and MarkedAt of each entry, and SettleWindows the other fields.
	MarkWindows(ctx context.Context, entries []Entry) error
	SettleWindows(ctx context.Context, entries []Entry) error
	// OpenWindows leaves out the entries whose latest token has had its final repair.
	OpenWindows(ctx context.Context) ([]Entry, error)
}

// State says what a window in the ledger waits for.
type State string

const (
	// NotEnded windows are repaired once they end.
	NotEnded State = "not_ended"
	// Pending windows have ended, and lack rows.
	Pending State = "pending"
	// Provisional windows are repaired, and will be again once the collector can no longer overwrite them.
	Provisional State = "provisional"
)

// Task is a window that awaits a repair.
type Task struct {
	Run
	State State
	// Since is when the wait began, and Due when it should end.
	Since, Due int64

	entry Entry
}

// Tasks reads the ledger, and returns its tasks by tier and time. It leaves out the windows of skipped tiers.
func Tasks(ctx context.Context, ledger Ledger, settings Settings, now time.Time) ([]Task, error) {
	entries, err := ledger.OpenWindows(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Start, b.Start) })
	var tasks []Task
	for i := range settings.Tiers {
		tier := &settings.Tiers[i]
		for _, entry := range entries {
			if entry.Tier == tier.Name && tier.Skipped == "" {
				tasks = append(tasks, taskOf(tier, entry, now.UnixMilli()))
			}
		}
	}
	return tasks, nil
}

func taskOf(tier *Tier, entry Entry, now int64) Task {
	// The interval may have changed since the window was marked.
	task := Task{Run: tier.window(floorTo(entry.Start, tier.Interval)), entry: entry}
	if entry.RepairedToken == entry.Token {
		task.State = Provisional
		task.Since = entry.RepairedAt
		task.Due = tier.finalAfter(task.Start)
		return task
	}
	task.State = Pending
	if now < task.End {
		task.State = NotEnded
	}
	task.Since = max(entry.MarkedAt, task.End)
	task.Due = task.earliest()
	if tier.Source == schema.RecordTable {
		task.Due = max(task.Due, entry.MarkedAt+restTime.Milliseconds())
	}
	return task
}

// earliest returns the time before which the window is not repaired, even if it never rests.
func (t Task) earliest() int64 {
	if t.entry.Repairs < freeRepairs {
		return t.End
	}
	doublings := min(t.entry.Repairs-freeRepairs, 10)
	pause := min(firstPause<<doublings, maxPause)
	return max(t.End, t.entry.RepairedAt+pause.Milliseconds())
}

// settled returns the entry after a repair that began at this time.
func (t Task) settled(outcome Outcome, began int64) Entry {
	entry := t.entry
	entry.RepairedToken = entry.Token
	entry.RepairedAt = began
	entry.Repairs++
	entry.IsFinal = outcome == Expired || began >= t.Tier.finalAfter(t.Start)
	return entry
}
