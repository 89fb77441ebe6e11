//go:build bwrap && linux

package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/sandbox"
)

const (
	wait   = "BEGUN; until test -e $0; do sleep 0.01; done; rm $0; "
	plants = "mkdir -p .claude gen/out; echo x > .claude/settings.json || echo x > .mcp.json || echo x > gen/out/a || echo x > .git/commondir || cat .env"
)

func TestSandboxesDoNotUncoverEachOther(t *testing.T) {
	p := withSecrets(t, denies)
	before := p.tree()
	first, second := p.start("one", strings.ReplaceAll(wait, "$0", "go1")), p.start("two", strings.ReplaceAll(wait, "$0", "go2")+plants)
	p.Write("go1", "")
	fixture.Equal(t, first.Wait(), nil)
	var wg sync.WaitGroup
	for range 6 {
		wg.Go(func() { p.expect(slices.Repeat([]string{"! " + plants}, 8)...) })
	}
	wg.Wait()
	p.Write("go2", "")
	_ = second.Wait() // the status tells
	fixture.Equal(t, second.ProcessState.ExitCode(), 1)

	// With none that outlasts the rest, placeholders come and go all the time.
	for range 3 {
		wg.Go(func() { p.expect(slices.Repeat([]string{"! " + plants}, 20)...) })
	}
	wg.Wait()
	p.expect("(while :; do " + plants + "; done 2>/dev/null &) ; sleep 0.05")
	fixture.Equal(t, p.changes(before), "")
}

func TestAKilledSandboxLeavesNothing(t *testing.T) {
	p := withSecrets(t, denies)
	before := p.tree()
	cmd := p.start("begun", "sleep 0.5; BEGUN; while :; do "+plants+"; done")
	_, _ = cmd.Process.Kill(), cmd.Wait()
	p.eventually("all is as before", func() bool { return p.tree() == before })

	// Where the janitor is killed too, the next sandbox cleans up. What the user has put to use stays.
	fixture.Equal(t, errors.Join(os.Mkdir(p.Path(".mcp.json"), os.ModeSticky|0o755), os.Mkdir(p.Path(".idea"), os.ModeSticky|0o755)), nil)
	p.Write(".idea/mine", "")
	p.expect("cat .idea/mine")
	fixture.Equal(t, errors.Join(os.Remove(p.Path(".idea/mine")), os.Remove(p.Path(".idea"))), nil)
	fixture.Equal(t, p.changes(before), "")
}

func TestSignalsAndStatusPassThrough(t *testing.T) {
	p := newProject(t, `{"permissions": {"deny": ["Bash(git push *)", "Read(./.env)"]}}`)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		cmd := p.start("begun", fmt.Sprintf("trap 'exit 7' %d; BEGUN; while :; do sleep 0.01; done", s))
		_, _ = cmd.Process.Signal(s), cmd.Wait()
		fixture.Equal(t, cmd.ProcessState.ExitCode(), 7)
	}
	for line, want := range map[string]int{"exit 3": 3, "exit 1": 1, "kill -9 $$": 137, "cat .env; git -C . push": 126, "cat .env; true": 0} {
		_, status := p.callgate("exec", "sh", "-c", line)
		fixture.Equal(t, status, want)
	}
	_, status := p.callgate("exec", "no-such-program")
	fixture.Equal(t, status, 127)
}

func TestTheTerminalPassesThrough(t *testing.T) {
	p := newProject(t, `{}`)
	p.Write("inner.py", `import fcntl, termios
tty = open("/dev/tty")
try:
    fcntl.ioctl(0, termios.TIOCSTI, b"x")
except OSError:
    print("cannot type")
try:
    print("ready", flush=True)
    tty.readline()
except KeyboardInterrupt:
    print("interrupted", flush=True)
    print("got", tty.readline().upper())
    exit(5)
`)
	p.Write("outer.py", `import os, pty
pid, fd = pty.fork()
if pid == 0:
    os.execvp("callgate", ["callgate", "exec", "python3", "inner.py"])
seen = b""
for cue, keys in (b"ready", b"\x03"), (b"interrupted", b"more\n"), (b"MORE", b""):
    while cue not in seen:
        seen += os.read(fd, 999)
    os.write(fd, keys)
print(seen.decode(), "status", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`)
	fixture.Contains(t, p.Run(nil, "python3", "outer.py"), "cannot type", "status 5")
}

func TestABarredSandboxStopsTheCommand(t *testing.T) {
	p := newProject(t, `{}`)
	out, status := p.callgate("exec", "callgate", "exec", "touch", "ran") // the outer one bars namespaces
	fixture.Equal(t, status, 125)
	fixture.Contains(t, out, "the sandbox is not available", "seccomp=unconfined")
	p.Write("bin/bwrap", "#!/bin/sh\ntouch ran\n")
	p.Run(nil, "sh", "-c", "chmod +x bin/bwrap; PATH=$PWD/bin:$PATH callgate exec true; test ! -e ran")
}

func TestWrap(t *testing.T) {
	p := withSecrets(t, denies)
	cmd := exec.Command("sh", "-c", "cat ../.env; touch new")
	cmd.Dir, cmd.Env = p.Path("a"), p.Options(callgate.Options{}).Env
	box, err := sandbox.Wrap(p.Gate(callgate.Options{}), cmd, sandbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	fixture.Equal(t, errors.Join(err, box.Close()), nil)
	fixture.Contains(t, string(out)+p.Read("a/new"), "Permission denied")
}

// BenchmarkExec interleaves callgate with bare bubblewrap, and reports medians.
func BenchmarkExec(b *testing.B) {
	for _, c := range []struct {
		name, settings string
		files          int
	}{{"no rules", `{}`, 0}, {"ten denies", denies, 0}, {"100000 files", denies, 100_000}} {
		b.Run(c.name, func(b *testing.B) {
			p := withSecrets(b, c.settings)
			for i := range c.files {
				p.Write(fmt.Sprintf("tree/%d/%d/file%d.js", i/1000, i/20, i), "")
			}
			bare := strings.Fields("--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --bind " + p.WS + " " + p.WS + " true")
			times := map[string][]float64{}
			for b.Loop() {
				for name, cmd := range map[string]*exec.Cmd{"bwrap-ms": exec.Command("bwrap", bare...), "callgate-ms": p.command("exec", "--", "true")} {
					start := time.Now()
					fixture.Equal(b, cmd.Run(), nil)
					times[name] = append(times[name], time.Since(start).Seconds()*1000)
				}
			}
			for name, all := range times {
				b.ReportMetric(slices.Sorted(slices.Values(all))[len(all)/2], name)
			}
		})
	}
}
