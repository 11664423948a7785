package main

import "slices"

// sample is one timed run. CPU is in microseconds a row.
type sample struct {
	rowsPerSecond                                 float64
	writerCPU, queryServerCPU, hbaseCPU, kafkaCPU float64
	// gatewayCPU is zero unless the rows came through a gateway.
	gatewayCPU float64
	peakMiB    float64
}

// samples holds each writer's runs, by its name.
type samples map[string][]sample

func (all samples) sorted(writer string, field func(sample) float64) (values []float64) {
	for _, s := range all[writer] {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values
}

func (all samples) speeds(writer string) []float64 {
	return all.sorted(writer, func(s sample) float64 { return s.rowsPerSecond })
}

// median returns the median of each field, so its fields may come from different runs.
func (all samples) median(writer string) sample {
	of := func(field func(sample) float64) float64 {
		values := all.sorted(writer, field)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		rowsPerSecond:  of(func(s sample) float64 { return s.rowsPerSecond }),
		writerCPU:      of(func(s sample) float64 { return s.writerCPU }),
		queryServerCPU: of(func(s sample) float64 { return s.queryServerCPU }),
		hbaseCPU:       of(func(s sample) float64 { return s.hbaseCPU }),
		kafkaCPU:       of(func(s sample) float64 { return s.kafkaCPU }),
		gatewayCPU:     of(func(s sample) float64 { return s.gatewayCPU }),
		peakMiB:        of(func(s sample) float64 { return s.peakMiB }),
	}
}

// speedRatio divides one writer's median speed by another's.
func (all samples) speedRatio(of, to string) float64 {
	return all.median(of).rowsPerSecond / all.median(to).rowsPerSecond
}

// speedCells returns two cells of a table: a writer's median speed, and its slowest and fastest.
func (all samples) speedCells(writer string) string {
	speeds := all.speeds(writer)
	return english.Sprintf("%.0f | %.0f to %.0f",
		hundreds(all.median(writer).rowsPerSecond), hundreds(slices.Min(speeds)), hundreds(slices.Max(speeds)))
}
