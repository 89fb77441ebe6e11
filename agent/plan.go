package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent/tools"
	"github.com/callgate/callgate/model"
)

const defaultPrompt = `You are a careful software agent. Do what the user asks with the tools that you have, and then say briefly what you did.

The user's permission rules decide each of your calls. If one is denied, read the reason. Do not try to reach the same end in another way: do what it suggests, go on without it, or tell the user what you need.`

func (s *Session) systemPrompt(parts ...string) string {
	place := fmt.Sprintf("The working directory is %s, on %s. The date is %s.", s.gate.Workspace().Dir, runtime.GOOS, time.Now().Format(time.DateOnly))
	return strings.TrimSpace(strings.Join(parts, "\n\n")) + "\n\n" + place
}

func (t *thread) planNotice() string {
	if !t.planning {
		return "<system-reminder>Plan mode has ended. You may now make changes.</system-reminder>"
	}
	end := "Then answer with your plan."
	if t.depth == 0 && t.answerable() && t.tool(exitPlanTool.Name) != nil {
		end = "Then put your plan to the user with ExitPlanMode, or answer with it."
	}
	return "<system-reminder>Plan mode is on: nothing may be changed, and calls with side effects are refused. Investigate with read-only calls. " + end + "</system-reminder>"
}

var exitPlanTool = tools.Tool{
	Name:        "ExitPlanMode",
	Description: "Puts your plan to the user, and asks to leave plan mode and carry it out.",
	Schema:      tools.Schema("plan string The plan, in Markdown"),
	Run: func(_ context.Context, use tools.Use) (model.Content, error) {
		// A callback that approves every call has not read the plan. It must set the mode to end plan mode.
		if use.Gate.Mode() == callgate.Plan && use.Step == callgate.StepPerson {
			if err := use.Gate.SetMode(callgate.Default); err != nil {
				return nil, err
			}
		}
		if use.Gate.Mode() == callgate.Plan {
			return nil, errors.New("nobody has approved the plan, so plan mode stays on: give the plan as your answer")
		}
		return model.Text("The plan is approved. Carry it out."), nil
	},
}
