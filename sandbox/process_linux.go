package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A report is what bubblewrap has said so far.
type report struct {
	// Init is the first process of a confined sandbox, of which the command is the first child.
	Init      int    `json:"child-pid"`
	Namespace uint64 `json:"pid-namespace"`
	// Exit is set if the command was started, and has ended.
	Exit *int `json:"exit-code"`
}

func (b *Box) report() (r report) {
	for dec := json.NewDecoder(io.NewSectionReader(b.status, 0, 1<<16)); dec.Decode(&r) == nil; {
	}
	return r
}

// children returns the processes that a confined sandbox's first one has.
func (r report) children() []string {
	dir := "/proc/" + strconv.Itoa(r.Init)
	// A process that is ending has no namespace to show. One that shows another has only been given the same number.
	if ns, err := os.Readlink(dir + "/ns/pid"); err == nil && ns != fmt.Sprintf("pid:[%d]", r.Namespace) {
		return nil
	}
	list, _ := os.ReadFile(dir + "/task/" + strconv.Itoa(r.Init) + "/children") // it may be gone
	return strings.Fields(string(list))
}

// Signal sends a signal to the command that has started, which bubblewrap does
// not pass on. SIGINT and SIGQUIT go to its process group, as they would from a terminal.
func (b *Box) Signal(s os.Signal) error {
	number, isNumber := s.(syscall.Signal)
	if b.status == nil || !isNumber {
		return b.cmd.Process.Signal(s)
	}
	for range 5000 { // the sandbox may still be being built
		switch r := b.report(); {
		case r.Exit != nil || b.cmd.Process.Signal(syscall.Signal(0)) != nil:
			return os.ErrProcessDone
		case r.Init > 0 && b.plan.opts.DeniesOnly:
			return syscall.Kill(r.Init, number)
		case r.Init > 0 && len(r.children()) > 0:
			pid, _ := strconv.Atoi(r.children()[0]) // the kernel wrote it
			if !b.plan.opts.Terminal && (number == syscall.SIGINT || number == syscall.SIGQUIT) {
				pid = -r.Init
			}
			return syscall.Kill(pid, number)
		}
		time.Sleep(time.Millisecond)
	}
	return b.cmd.Process.Signal(s)
}

// end sees to it that no confined process outlives its covers, and says if the command never started.
func (b *Box) end() error {
	if b.status == nil || b.cmd.Process == nil {
		return nil
	}
	if !b.plan.opts.DeniesOnly {
		_ = b.cmd.Process.Kill() // mostly it has ended
	}
	r := b.report()
	for wait := 0; !b.plan.opts.DeniesOnly && r.Init > 0 && len(r.children()) > 0; wait++ {
		if wait == 0 {
			_ = syscall.Kill(r.Init, syscall.SIGKILL) // mostly it is ending
		} else if wait > 10_000 {
			b.held = nil // they are left for a later sandbox
			return errors.New("a process in the sandbox will not end")
		}
		time.Sleep(time.Millisecond)
	}
	if state := b.cmd.ProcessState; r.Exit != nil || state == nil || !state.Exited() {
		return nil
	}
	if err := probe(b.plan); err != nil {
		return err
	}
	return errors.New("the command could not be started in the sandbox")
}

func (b *Box) release() {
	if b.proxy != nil {
		b.proxy.stop()
	}
	for _, f := range b.passed {
		f.Close()
	}
	for _, f := range slices.Backward(b.held) {
		letGo(f)
	}
	if b.dismiss != nil {
		b.dismiss()
	}
	b.system = system{}
}
