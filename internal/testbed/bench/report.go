package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"ams-consumer/internal/testbed/harness"
)

type results struct {
	samples             map[string][]sample
	largeBacklog        sample
	pacedRate, p99      float64
	fewNames, manyNames namesCost
}

// english writes thousands with commas.
var english = message.NewPrinter(language.English)

func (r *results) sorted(writer string, field func(sample) float64) (values []float64) {
	for _, s := range r.samples[writer] {
		values = append(values, field(s))
	}
	slices.Sort(values)
	return values
}

func (r *results) speeds(writer string) []float64 {
	return r.sorted(writer, func(s sample) float64 { return s.rowsPerSecond })
}

// median returns the median of each field, so its fields may come from different runs.
func (r *results) median(writer string) sample {
	of := func(field func(sample) float64) float64 {
		values := r.sorted(writer, field)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return sample{
		rowsPerSecond:  of(func(s sample) float64 { return s.rowsPerSecond }),
		writerCPU:      of(func(s sample) float64 { return s.writerCPU }),
		queryServerCPU: of(func(s sample) float64 { return s.queryServerCPU }),
		hbaseCPU:       of(func(s sample) float64 { return s.hbaseCPU }),
		kafkaCPU:       of(func(s sample) float64 { return s.kafkaCPU }),
		peakMiB:        of(func(s sample) float64 { return s.peakMiB }),
	}
}

func hundreds(value float64) float64 { return math.Round(value/100) * 100 }

func hardware() string {
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("%d cores (%s), shared by the writer and all the servers", runtime.NumCPU(), model)
}

func (r *results) figures() string {
	var text strings.Builder
	rows := harness.Standard(*rounds, "").Rows()
	english.Fprintf(&text, "Medians of %d runs of %d rows, on %s. CPU is in µs a row.\n\n", *runs, rows, hardware())
	text.WriteString(r.writersTable() + "\n")
	text.WriteString(r.targetsTable(rows) + "\n")
	text.WriteString("The large backlog, one run with all its flushes and compactions, ")
	english.Fprintf(&text, "drained at %.0f rows/s, with %.1f µs a row in HBase.\n",
		hundreds(r.largeBacklog.rowsPerSecond), r.largeBacklog.hbaseCPU)
	return text.String()
}

func (r *results) writersTable() string {
	var text strings.Builder
	text.WriteString("| Writer | Rows/s | Slowest to fastest | Writer CPU | Query Server CPU | HBase CPU | Kafka CPU |\n")
	text.WriteString("|---|--:|--:|--:|--:|--:|--:|\n")
	for _, writer := range writers {
		median := r.median(writer)
		speeds := r.speeds(writer)
		english.Fprintf(&text, "| %s | %.0f | %.0f to %.0f | %.1f | %.1f | %.1f | %.1f |\n",
			writer, hundreds(median.rowsPerSecond), hundreds(slices.Min(speeds)), hundreds(slices.Max(speeds)),
			median.writerCPU, median.queryServerCPU, median.hbaseCPU, median.kafkaCPU)
	}
	return text.String()
}

// targetsTable sets each result beside its target. A timed run wrote this many rows.
func (r *results) targetsTable(rows int) string {
	var text strings.Builder
	text.WriteString("| Measure | Result | Target | Met |\n|---|--:|--:|---|\n")
	line := func(measure, result, target string, isMet bool) {
		verdict := "**no**"
		if isMet {
			verdict = "yes"
		}
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", measure, result, target, verdict)
	}
	ratio := func(measure, of, to string, minimum float64) {
		value := r.median(of).rowsPerSecond / r.median(to).rowsPerSecond
		line(measure, fmt.Sprintf("%.2f×", value), fmt.Sprintf("≥ %.2f×", minimum), value >= minimum)
	}
	atMost := func(measure string, value, maximum float64, format string) {
		line(measure, fmt.Sprintf(format, value), "≤ "+fmt.Sprintf(format, maximum), value <= maximum)
	}
	growth := func(measure string, few, many float64, unit string) {
		result := fmt.Sprintf("%.1f and %.1f %s", few, many, unit)
		line(measure+", 10,000 and 100,000 new names", result, "≤ 10×", many <= 10*few)
	}
	ratio("Against the JDBC baseline", consumer, jdbc, 1.15)
	ratio("Against the ceiling", consumer, ceiling, .85)
	ratio("Against the release", consumer, release, .95)
	ratio("1 partition against 6", onePart, consumer, .85)
	ratio("48 partitions against 6", manyParts, consumer, .85)
	ratio("1 series a message against 500", oneByOne, consumer, .70)
	atMost("The consumer's CPU a row", r.median(consumer).writerCPU, 10, "%.1f µs")
	atMost(english.Sprintf("Peak memory, backlog of %d rows", rows), r.median(consumer).peakMiB, 200, "%.0f MiB")
	atMost(english.Sprintf("Peak memory, backlog of %d rows", 10*rows), r.largeBacklog.peakMiB, 200, "%.0f MiB")
	freshness := english.Sprintf("Kafka time to Phoenix commit at %.0f rows/s, p99", hundreds(r.pacedRate))
	line(freshness, fmt.Sprintf("≤ %v s", r.p99), "≤ 2 s", r.p99 <= 2)
	growth("Time to store", r.fewNames.storeSeconds, r.manyNames.storeSeconds, "s")
	growth("Time to start", r.fewNames.startSeconds, r.manyNames.startSeconds, "s")
	growth("Memory at start", r.fewNames.startMiB, r.manyNames.startMiB, "MiB")
	return text.String()
}

// sizing takes the long run's costs, which include HBase's background work.
func (r *results) sizing() string {
	const (
		seriesPerHostMinute = 500
		headroom            = 2
		coresPerServer      = 8
	)
	atLeastTwo := func(needed float64) float64 { return max(math.Ceil(needed), 2) }
	var text strings.Builder
	text.WriteString("| Hosts | Rows/s | Partitions | Replicas | Query Servers | Region servers |\n")
	text.WriteString("|--:|--:|--:|--:|--:|--:|\n")
	for _, hosts := range []int{100, 1000, 10_000, 30_000, 100_000} {
		rate := float64(hosts) * seriesPerHostMinute / 60
		servers := func(microsPerRow float64) float64 {
			return atLeastTwo(headroom * rate * microsPerRow / 1e6 / coresPerServer)
		}
		replicas := atLeastTwo(headroom * rate / r.largeBacklog.rowsPerSecond)
		// Each replica gets two partitions, and the total is rounded up to a multiple of six.
		partitions := math.Ceil(2*replicas/6) * 6
		english.Fprintf(&text, "| %d | %.0f | %.0f | %.0f | %.0f | %.0f |\n", hosts, hundreds(rate), partitions, replicas,
			servers(r.largeBacklog.queryServerCPU), servers(r.largeBacklog.hbaseCPU))
	}
	return text.String()
}

// rewrite replaces what lies between <!-- name --> and <!-- end --> in a page.
func rewrite(path string, sections map[string]string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for name, section := range sections {
		marked := regexp.MustCompile(`(?s)<!-- ` + name + ` -->.*?<!-- end -->`)
		text = marked.ReplaceAllLiteral(text, []byte("<!-- "+name+" -->\n"+section+"<!-- end -->"))
	}
	return os.WriteFile(path, text, 0o644)
}
