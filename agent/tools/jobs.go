package tools

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/callgate/callgate/internal/proc"
	"github.com/callgate/callgate/sandbox"
)

// A job is a command, and its sandbox if it has one.
type job struct {
	cmd *exec.Cmd
	box *sandbox.Box
}

// confine puts a command in the sandbox that the settings call for.
func (s *shell) confine(use Use, cmd *exec.Cmd) (j job, err error) {
	settings := use.Gate.SandboxSettings()
	asked := settings.Is("enabled", true)
	opts := sandbox.Options{DeniesOnly: !asked || use.Unconfined}
	if settings.Is("enabled", false) || !asked && sandbox.Check(use.Gate, opts) != nil {
		return job{cmd: cmd}, nil //nolint:nilerr // the session has said that only rules apply
	}
	if !opts.DeniesOnly {
		if opts.TempDir, err = s.tempDir(); err != nil {
			return j, err
		}
	}
	box, err := sandbox.Wrap(use.Gate, cmd, opts)
	return job{cmd, box}, err
}

func (s *shell) tempDir() (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.temp == "" {
		s.temp, err = os.MkdirTemp("", "callgate-")
	}
	return s.temp, err
}

// finish keeps a job that has left something running, and returns what the model should know of the sandbox.
func (s *shell) finish(j job, output string) string {
	var causes []string
	if j.box != nil {
		causes = j.box.Explain(output)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A group that has ended is forgotten, as its number may be used again.
	s.lingering = slices.DeleteFunc(append(s.lingering, j), func(j job) bool {
		if j.cmd.Process != nil && proc.GroupLives(j.cmd) {
			return false
		}
		if err := j.close(); err != nil {
			causes = append(causes, err.Error())
		}
		return true
	})
	if causes == nil {
		return ""
	}
	return "\n\nThe sandbox is the likely cause:\n- " + strings.Join(causes, "\n- ") + "\nDo not try to get round it: go on without, or tell the user."
}

func (j job) close() error {
	if j.box == nil {
		return nil
	}
	return j.box.Close()
}

func (s *shell) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.lingering {
		_ = proc.KillGroup(j.cmd) // it may have ended by itself
		_ = j.close()             // there is nobody left to tell
	}
	if s.temp != "" {
		_ = os.RemoveAll(s.temp) // it is the system's to clear otherwise
	}
	s.lingering, s.temp = nil, ""
}
