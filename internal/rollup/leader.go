package rollup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"ams-consumer/internal/retry"
)

var errNotLeader = errors.New("another replica repairs now")

// leader is the part of a Repair that only one replica does.
type leader struct {
	*Repair
	// pendingSince is when this replica first saw each window pending, which bounds its wait for a rest.
	pendingSince map[Window]int64
}

// Lead repairs the windows that are due whenever this replica leads the group, until ctx ends.
func (r *Repair) Lead(ctx context.Context) error {
	l := &leader{Repair: r, pendingSince: map[Window]int64{}}
	retry.Every(ctx, pollInterval, r.Health.Watch(), func(ctx context.Context) error {
		if err := l.repairDue(ctx); err != nil && !errors.Is(err, errNotLeader) {
			return fmt.Errorf("repairing rollups: %w", err)
		}
		return nil
	})
	return nil
}

// repairDue goes up the tiers once. It reads the ledger again after each source, whose repairs mark the tiers above.
func (l *leader) repairDue(ctx context.Context) error {
	view := l.view.Load()
	if !view.hasLedger || !l.Group.IsLeader() || l.Group.HasBacklog() {
		return nil
	}
	due, err := l.dueTasks(ctx, view.settings)
	if err != nil {
		return err
	}
	for _, source := range sources {
		ofSource := slices.DeleteFunc(slices.Clone(due), func(task Task) bool { return task.Tier.Source != source })
		if len(ofSource) == 0 {
			continue
		}
		if err := l.repair(ctx, view.settings, ofSource); err != nil {
			return err
		}
		due, err = l.dueTasks(ctx, view.settings)
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *leader) dueTasks(ctx context.Context, settings Settings) ([]Task, error) {
	now := time.Now()
	tasks, err := Tasks(ctx, l.Store, settings, now)
	if err != nil {
		return nil, err
	}
	pendingSince := map[Window]int64{}
	var due []Task
	for _, task := range tasks {
		if task.State == Pending {
			since, wasPending := l.pendingSince[task.entry.Window]
			if !wasPending {
				since = now.UnixMilli()
			}
			pendingSince[task.entry.Window] = since
			task.Due = min(task.Due, max(task.earliest(), since+maxWait.Milliseconds()))
		}
		if task.Due <= now.UnixMilli() {
			due = append(due, task)
		}
	}
	l.pendingSince = pendingSince
	return due, nil
}

func (l *leader) repair(ctx context.Context, settings Settings, tasks []Task) error {
	began := time.Now().UnixMilli()
	var runs []Run
	around := tasks[0].Span
	for _, task := range tasks {
		runs = append(runs, task.Run)
		around.Start = min(around.Start, task.Start)
		around.End = max(around.End, task.End)
	}
	versions, err := VersionsAround(ctx, l.Store, settings, l.Version, around)
	if err != nil {
		return err
	}
	recomputer := &Recomputer{
		Tables:   l.Store,
		Settings: settings,
		Versions: versions,
		Step:     l.step,
		Progress: func(float64) {},
	}
	recomputer.Done = func(ctx context.Context, result Result) error {
		var above []Run
		if result.Outcome == Repaired {
			above = settings.above(result.Run, versions)
		}
		if err := l.step(ctx, func() error { return l.settle(ctx, result, above, tasks, began) }); err != nil {
			return err
		}
		l.report(result)
		return nil
	}
	return recomputer.Recompute(ctx, joinRuns(runs))
}

// step yields to a backlog, and outlasts a short outage so that a long scan keeps its progress.
func (l *leader) step(ctx context.Context, attempt func() error) error {
	return retry.Until(ctx, l.Health.Watch(), func() error {
		for l.Group.IsLeader() && l.Group.HasBacklog() && ctx.Err() == nil {
			retry.Sleep(ctx, time.Second)
		}
		if !l.Group.IsLeader() {
			return retry.Permanent(errNotLeader)
		}
		err := attempt()
		if isLasting(err) {
			return retry.Permanent(err)
		}
		return err
	})
}

// settle marks the windows above first, so that a crash in between forgets none.
func (l *leader) settle(ctx context.Context, result Result, above []Run, tasks []Task, began int64) error {
	spoiled := map[Window]bool{}
	for _, run := range above {
		addWindows(spoiled, run)
	}
	if err := l.mark(ctx, spoiled); err != nil {
		return err
	}
	var settled []Entry
	for _, task := range tasks {
		if task.Tier == result.Tier && result.has(task.Start) {
			settled = append(settled, task.settled(result.Outcome, began))
			delete(l.pendingSince, task.entry.Window)
		}
	}
	return l.Store.SettleWindows(ctx, settled)
}

func (l *leader) report(result Result) {
	l.instruments.count(result)
	log := l.Log.With().Str("tier", result.Tier.Name).Int64("windows", result.Windows()).
		Time("from", time.UnixMilli(result.Start).UTC()).Time("to", time.UnixMilli(result.End).UTC()).Logger()
	if result.Outcome == Expired {
		log.Warn().Msg("left rollups unrepaired, because their source has expired")
	} else {
		log.Info().Int("rows", result.Rows).Msg("repaired rollups")
	}
}
