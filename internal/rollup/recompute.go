package rollup

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// clusterBytes bounds the cells of one scan, and so how many windows of the cluster second tier share it.
	clusterBytes = 48 << 20
	// These bound the work that an interruption wastes.
	maxRawScan = 6 * time.Hour
	maxScan    = day
)

// Outcome is what became of a window.
type Outcome string

const (
	// Repaired windows were recomputed from their source.
	Repaired Outcome = "repaired"
	// Expired windows were left as they are, because their source has expired, or soon will.
	Expired Outcome = "expired"
)

// Result is the outcome of a run.
type Result struct {
	Run
	Outcome Outcome
	// Rows is how many were written.
	Rows int
}

// Recomputer recomputes whole windows from their source tables. It never deletes, and is safe to interrupt and repeat.
type Recomputer struct {
	Tables   Tables
	Settings Settings
	Versions Versions
	// Step runs each read and each write. It may delay or repeat one.
	Step func(ctx context.Context, attempt func() error) error
	// Progress is told how many more windows are done, in fractions while a scan is under way.
	Progress func(windows float64)
	// Done is told of each run once its rows are committed.
	Done func(ctx context.Context, result Result) error
}

// splitExpired returns the outcome that the runs would have if they were recomputed now.
func splitExpired(runs []Run, now time.Time) []Result {
	var results []Result
	for _, run := range runs {
		expired, live := run.splitAt(run.Tier.expiresBefore(now.UnixMilli()))
		if expired.Windows() > 0 {
			results = append(results, Result{Run: expired, Outcome: Expired})
		}
		if live.Windows() > 0 {
			results = append(results, Result{Run: live, Outcome: Repaired})
		}
	}
	return results
}

// Recompute does the runs bottom up. Neighbouring windows with the same source share a scan.
func (r *Recomputer) Recompute(ctx context.Context, runs []Run) error {
	for _, source := range sources {
		ofSource := slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return run.Tier.Source != source })
		if err := r.recomputeFrom(ctx, source, ofSource); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recomputer) recomputeFrom(ctx context.Context, source string, runs []Run) error {
	runs, err := r.dropExpired(ctx, runs)
	if err != nil {
		return err
	}
	var names *directory
	length := maxScan.Milliseconds()
	if at := slices.IndexFunc(runs, func(run Run) bool { return run.Tier.slicing != nil }); at >= 0 {
		err := r.Step(ctx, func() (err error) {
			names, err = loadDirectory(ctx, r.Tables, r.Settings)
			return err
		})
		if err != nil {
			return err
		}
		length = rawScanLength(runs[at].Tier, names)
	}
	for _, shared := range r.shareScans(runs, length) {
		// The scans before this one took time, in which more may have expired.
		shared, err := r.dropExpired(ctx, shared)
		if err != nil {
			return err
		}
		if err := r.recomputeTogether(ctx, source, shared, names); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recomputer) dropExpired(ctx context.Context, runs []Run) ([]Run, error) {
	var live []Run
	for _, result := range splitExpired(runs, time.Now()) {
		if result.Outcome != Expired {
			live = append(live, result.Run)
			continue
		}
		r.Progress(float64(result.Windows()))
		if err := r.Done(ctx, result); err != nil {
			return nil, err
		}
	}
	return live, nil
}

func rawScanLength(second *Tier, names *directory) int64 {
	windowBytes := max(names.targets, 1) * second.slicing.count(second.Interval) * cellBytes
	windows := max(int64(clusterBytes/windowBytes), 1)
	return min(windows*second.Interval, maxRawScan.Milliseconds())
}

// shareScans groups windows whose sources touch, into scans in which they start within length of each other.
func (r *Recomputer) shareScans(runs []Run, length int64) [][]Run {
	var scans [][]Run
	for len(runs) > 0 {
		slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
		limit := runs[0].Start + length
		reach := runs[0].reads(r.Versions).End
		var scan, later []Run
		for _, run := range runs {
			now, rest := run.splitAt(limit)
			if now.Windows() > 0 && now.reads(r.Versions).Start <= reach {
				scan = append(scan, now)
				reach = max(reach, now.reads(r.Versions).End)
				run = rest
			}
			if run.Windows() > 0 {
				later = append(later, run)
			}
		}
		scans = append(scans, scan)
		runs = later
	}
	return scans
}

// computation turns the source rows of one UUID at a time into the rows of one run.
type computation interface {
	add(rows []Row)
	finish()
}

type job struct {
	run         Run
	computation computation
	output      *output
}

func (r *Recomputer) newJob(ctx context.Context, run Run, names *directory) job {
	out := &output{write: func(rows []Row) error {
		if err := r.Step(ctx, func() error { return r.Tables.WriteRollups(ctx, run.Tier.Table, rows) }); err != nil {
			return fmt.Errorf("writing %s: %w", run.Tier.Table, err)
		}
		return nil
	}}
	if run.Tier.slicing != nil {
		return job{run: run, computation: newClusterer(run, names, out), output: out}
	}
	return job{run: run, computation: grouper{run: run, versions: r.Versions, output: out}, output: out}
}

func (r *Recomputer) recomputeTogether(ctx context.Context, source string, runs []Run, names *directory) error {
	if len(runs) == 0 {
		return nil
	}
	var jobs []job
	span := runs[0].reads(r.Versions)
	progress := scanProgress{report: r.Progress}
	for _, run := range runs {
		jobs = append(jobs, r.newJob(ctx, run, names))
		span.Start = min(span.Start, run.reads(r.Versions).Start)
		span.End = max(span.End, run.reads(r.Versions).End)
		progress.windows += float64(run.Windows())
	}
	err := r.scan(ctx, source, span, func(rows []Row) error {
		progress.reachUUID(rows[0].UUID)
		for _, job := range jobs {
			job.computation.add(rows)
			if job.output.err != nil {
				return job.output.err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if err := r.finish(ctx, job); err != nil {
			return err
		}
	}
	progress.reach(1)
	return nil
}

func (r *Recomputer) finish(ctx context.Context, job job) error {
	job.computation.finish()
	job.output.flush()
	if job.output.err != nil {
		return job.output.err
	}
	return r.Done(ctx, Result{Run: job.run, Outcome: Repaired, Rows: job.output.written})
}

// scanProgress estimates how far a scan has come from its place among the UUIDs, which are evenly spread hashes.
type scanProgress struct {
	report         func(windows float64)
	windows, share float64
}

func (p *scanProgress) reachUUID(uuid string) {
	p.reach(float64(binary.BigEndian.Uint16([]byte(uuid[:2]))) / (math.MaxUint16 + 1))
}

func (p *scanProgress) reach(share float64) {
	if share > p.share {
		p.report((share - p.share) * p.windows)
		p.share = share
	}
}
