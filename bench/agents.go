package main

import (
	"context"
	"fmt"
	"log"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/agent/agenttest"
)

// query runs an agent on a scripted model, each of whose calls must give want.
func (s *stage) query(opts callgate.Options, want string, turns ...agenttest.Turn) {
	for m, err := range agent.Query(context.Background(), "Go on.", agent.Options{Options: opts, Provider: agenttest.Script(turns...), Tools: []string{"Read", "Grep"}}) {
		check(err)
		if result, ok := m.(agent.ToolResult); ok {
			expect(strings.Contains(result.Content.String(), want), true)
		}
	}
}

// grep times a whole agent with one call of Grep, beside a ripgrep process.
func grep(s *stage) {
	if _, err := exec.LookPath("rg"); err != nil {
		log.Print("skipped: install ripgrep")
		return
	}
	opts := s.options(callgate.Permissions{Deny: []string{"Read(.env)", "Read(**/*.pem)"}})
	header("Files", "Pattern", "Grep", "ripgrep", "Ratio")
	for _, size := range [][2]int{{0, 5000}, {5000, 50_000}} {
		s.fill(size[0], size[1])
		for _, pattern := range []string{"handler77777", `handler7777\d+\(`, "(?i)HANDLER77777"} {
			t := medians(func() { s.query(opts, "file1296.ts", agenttest.Use("Grep", callgate.Input{"pattern": pattern})) }, s.process("file1296.ts", "", "rg", "-l", pattern, "."))
			row(strconv.Itoa(size[1]), "`"+pattern+"`", show(t[0]), show(t[1]), ratio(t[0], t[1]))
		}
	}
}

// agents starts them all before any goes on, each with a gate of its own and ten calls to make.
func agents(s *stage) {
	header("Agents at once", "Time", "Memory for each")
	var turns []agenttest.Turn
	for range 10 {
		turns = append(turns, agenttest.Use("Read", callgate.Input{"file_path": s.write("notes.txt", "text")}))
	}
	inUse := func() uint64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m.HeapAlloc + m.StackInuse
	}
	for _, n := range []int{1000, 10_000} {
		var begun, ended sync.WaitGroup
		before, start, proceed := inUse(), time.Now(), make(chan struct{})
		begun.Add(n)
		for range n {
			opts, once := s.options(mixedRules(50)), sync.OnceFunc(begun.Done)
			opts.CanUseTool = func(context.Context, callgate.Request) (callgate.Result, error) {
				once()
				<-proceed
				return callgate.Result{Behavior: callgate.Allow}, nil
			}
			ended.Go(func() { s.query(opts, "text", turns...) })
		}
		begun.Wait()
		memory := inUse() - before
		close(proceed)
		ended.Wait()
		row(strconv.Itoa(n), show(time.Since(start)), fmt.Sprintf("%d KiB", memory/uint64(n)>>10))
	}
}
