package agent

import (
	"fmt"
	"slices"

	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/sandbox"
)

// checkSandbox says, once, where the sandbox falls short of the settings. Bash itself applies it.
func (s *Session) checkSandbox() error {
	settings := s.gate.SandboxSettings()
	i := slices.IndexFunc(s.tools, func(t tools.Tool) bool { return t.Name == "Bash" })
	if i < 0 || len(s.gate.Tools([]string{"Bash"})) == 0 || settings.Is("enabled", false) {
		return nil
	}
	asked := settings.Is("enabled", true)
	opts := sandbox.Options{DeniesOnly: !asked}
	if asked {
		s.tools[i].Description += " Commands run in a sandbox: they can write only in the working directories and $TMPDIR, reach only some hosts, and leave nothing running."
	}
	switch err := sandbox.Check(s.gate, opts); {
	case err == nil:
		plan, err := sandbox.Describe(s.gate, opts)
		if err != nil {
			s.warn(fmt.Errorf("no Bash command will run: %w", err))
			return nil
		}
		s.warnings = append(s.warnings, plan.Notes...)
	case !asked:
		s.warn(fmt.Errorf("only rules apply to Bash, so a script can reach a denied path: %w", err))
	case settings.Is("failIfUnavailable", true):
		return err
	default:
		s.warn(fmt.Errorf("no Bash command will run, as %s asks for a sandbox: %w", settings.Get("enabled").Position, err))
	}
	return nil
}
