//go:build bwrap && linux

package sandbox_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
)

// binVariable names the folder with callgate in it.
const binVariable = "CALLGATE_TEST_BIN"

// TestMain builds callgate and runs the tests again, as nobody if this is root.
func TestMain(m *testing.M) {
	if os.Getenv(binVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runUnprivileged(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runUnprivileged() error {
	bin, err := os.MkdirTemp("/tmp", "callgate-test")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	self, err := os.ReadFile("/proc/self/exe")
	build := exec.Command("go", "build", "-ldflags=-X=main.managedDir="+bin+"/managed", "-o", bin, "../cmd/callgate")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := errors.Join(err, build.Run(), os.Chmod(bin, 0o777), os.WriteFile(bin+"/tests", self, 0o755)); err != nil {
		return err
	}
	cmd := exec.Command(bin + "/tests")
	for _, arg := range os.Args[1:] {
		if !strings.HasPrefix(arg, "-test.testlogfile") { // it is in a folder of root's
			cmd.Args = append(cmd.Args, arg)
		}
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr = bin, os.Stdout, os.Stderr
	cmd.Env = []string{binVariable + "=" + bin, "HOME=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH")}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	return cmd.Run()
}

// A project is a git repository with the user's settings.
type project struct {
	*fixture.Fixture
	t testing.TB
}

func newProject(t testing.TB, settings string) project {
	p := project{fixture.New(t), t}
	p.Write("$HOME/.claude/settings.json", settings)
	p.Write("$HOME/.gitconfig", "[user]\nname = A\nemail = a@example.test\n")
	p.Run(nil, "sh", "-c", "rm -rf .git .claude .gitignore .mcp.json .vscode && git init -q")
	return p
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), "callgate", args...)
	cmd.Dir, cmd.Env = p.WS, p.Options(callgate.Options{}).Env
	return cmd
}

func (p project) callgate(args ...string) (output string, status int) {
	cmd := p.command(args...)
	out, _ := cmd.CombinedOutput() // the status tells
	return string(out), cmd.ProcessState.ExitCode()
}

// expect runs each line in a sandbox of its own. One that begins with "!" must fail, and any other succeed.
func (p project) expect(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		script, fails := strings.CutPrefix(p.Expand(line), "! ")
		if out, status := p.callgate("exec", "--", "bash", "-c", script); (status != 0) != fails || status == 125 || status == 127 {
			p.t.Errorf("%s: status %d: %s", line, status, out)
		}
	}
}

// start runs a script in a sandbox, and waits until it has begun.
func (p project) start(name, script string) *exec.Cmd {
	p.t.Helper()
	cmd := p.command("exec", "--", "bash", "-c", strings.Replace(script, "BEGUN", "touch "+name, 1))
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.eventually(name+" begins", func() bool { return os.Remove(p.Path(name)) == nil })
	return cmd
}

func (p project) eventually(what string, holds func() bool) {
	p.t.Helper()
	for range 2000 {
		if holds() {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	p.t.Fatalf("it never came about that %s", what)
}

// tree returns all that is in the fixture, with modes and contents.
func (p project) tree() string {
	var b strings.Builder
	_ = filepath.WalkDir(filepath.Dir(p.WS), func(name string, d fs.DirEntry, _ error) error {
		if info, err := d.Info(); err == nil {
			text, _ := os.ReadFile(name) // a folder has none
			fmt.Fprintf(&b, "%s %v %.200q\n", name, info.Mode(), text)
		}
		return nil
	})
	return b.String()
}

func (p project) changes(before string) string {
	return udiff.Unified("before", "after", before, p.tree())
}

func python(code string) string { return `python3 -c "` + code + `"` }
