package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/callgate/callgate"
)

func pathRules(s *stage) {
	header("Call, with rules of all kinds", "50 rules", "1,000", "10,000", "Allocations at each size")
	file := callgate.Input{"file_path": s.ws + "/src/components/button.ts"}
	for _, c := range []struct {
		label string
		call  callgate.Call
		want  callgate.Behavior
	}{
		{"Read", callgate.Call{Tool: "Read", Input: file}, callgate.Allow},
		{"Edit", callgate.Call{Tool: "Edit", Input: file}, callgate.Allow},
		{"WebFetch", callgate.Call{Tool: "WebFetch", Input: callgate.Input{"url": "https://docs.example.test/a"}}, callgate.Ask},
		{"`" + simple + "`", bash(simple), callgate.Allow},
		{"`cat .env*`", bash("cat .env*"), callgate.Deny},
		{"Five parts", bash(compound), callgate.Allow},
	} {
		var funcs []func()
		for _, n := range sizes {
			funcs = append(funcs, decides(s.gate(mixedRules(n)), c.call, c.want))
		}
		cells, allocations := []string{c.label}, []string(nil)
		for i, d := range medians(funcs...) {
			cells, allocations = append(cells, show(d)), append(allocations, fmt.Sprint(testing.AllocsPerRun(100, funcs[i])))
		}
		row(append(cells, strings.Join(allocations, ", "))...)
	}
}

// readCommands reads the lines of -commands, or else those of the conformance cases.
func readCommands() (lines []string) {
	name := *commandsFile
	if name == "" {
		name = "../testdata/conformance/cases.jsonl"
	}
	f := must(os.Open(name))
	defer f.Close()
	for dec := json.NewDecoder(f); dec.More(); {
		var entry struct {
			Command string
			Calls   []struct{ Input callgate.Input }
		}
		check(dec.Decode(&entry))
		lines = append(lines, entry.Command)
		for _, call := range entry.Calls {
			lines = append(lines, call.Input.String("command"))
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// commands decides each line three times, and keeps its best time. None is run.
func commands(s *stage) {
	lines := readCommands()
	header("Rules", "Commands", "Median", "99th percentile", "Slowest", "All")
	for _, n := range []int{50, 500} {
		gate := s.gate(mixedRules(n))
		times, total := make([]time.Duration, len(lines)), time.Duration(0)
		for i, line := range lines {
			times[i] = time.Hour
			for range 3 {
				start := time.Now()
				gate.Check(context.Background(), bash(line))
				times[i] = min(times[i], time.Since(start))
			}
			total += times[i]
		}
		log.Printf("the slowest: %.200q", lines[slices.Index(times, slices.Max(times))])
		slices.Sort(times)
		row(strconv.Itoa(n), strconv.Itoa(len(lines)), show(times[len(times)/2]), show(times[len(times)*99/100]), show(times[len(times)-1]), show(total))
	}
}

// searches decides commands that would read every file, none of which is denied.
func searches(s *stage) {
	gate := s.gate(callgate.Permissions{Deny: []string{"Read(.env)", "Read(**/*.pem)", "Read(./secrets/**)"}})
	header("Files", "`grep -r x packages`", "`rg x packages`", "`find packages -name '*.ts' -exec cat {} +`")
	for _, size := range [][2]int{{0, 10_000}, {10_000, 100_000}} {
		s.fill(size[0], size[1])
		timedRow(fmt.Sprint(size[1]), decides(gate, bash("grep -r x packages"), callgate.Allow), decides(gate, bash("rg x packages"), callgate.Allow),
			decides(gate, bash("find packages -name '*.ts' -exec cat {} +"), callgate.Allow))
	}
}
