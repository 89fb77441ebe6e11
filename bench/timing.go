package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// medians times functions in turn, in rounds of about 20 ms each, so that a
// change in the machine's load falls on all. Each pays for collecting its own garbage, and not another's.
func medians(funcs ...func()) []time.Duration {
	const round, rounds, budget = 20 * time.Millisecond, 31, 6 * time.Second
	samples, start := make([][]time.Duration, len(funcs)), time.Now()
	for r := 0; r < rounds && (r < 3 || time.Since(start) < budget); r++ {
		for i, f := range funcs {
			runtime.GC()
			n, began := 0, time.Now()
			for batch := 1; time.Since(began) < round; batch = max(1, n/4) {
				for range batch {
					f()
				}
				n += batch
			}
			samples[i] = append(samples[i], time.Since(began)/time.Duration(n))
		}
	}
	result := make([]time.Duration, len(funcs))
	for i, all := range samples {
		slices.Sort(all)
		result[i] = all[len(all)/2]
	}
	return result
}

func header(cells ...string) {
	row(cells...)
	row(slices.Repeat([]string{"---"}, len(cells))...)
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func timedRow(label string, funcs ...func()) {
	cells := []string{label}
	for _, d := range medians(funcs...) {
		cells = append(cells, show(d))
	}
	row(cells...)
}

func show(d time.Duration) string {
	value, unit := float64(d)/1e3, "µs"
	if d >= time.Millisecond {
		value, unit = value/1e3, "ms"
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }
