// Package builtin knows the Agent SDK's own tools: their names, their inputs and their effects.
package builtin

import (
	"slices"
	"strings"

	"github.com/callgate/callgate/effect"
)

// A Tool describes a built-in tool.
type Tool struct {
	Name string
	// Field is the input that rules for the tool are about.
	Field string
	// Kind is the effect on Field, or Use with Class.
	Kind  effect.Kind
	Class effect.Class
	// Unasked is set if the tool runs without approval although it is not harmless.
	Unasked bool
	// fields are its other inputs as "name:type". The type is s, n, b or a (array).
	fields string
}

const shellFields = "timeout:n description:s run_in_background:b dangerouslyDisableSandbox:b"

var tools = [...]Tool{
	{Name: "Bash", Field: "command", Kind: effect.Script, fields: shellFields},
	{Name: "Read", Field: "file_path", Kind: effect.Read, fields: "offset:n limit:n pages:s allow_large:b"},
	{Name: "Edit", Field: "file_path", Kind: effect.Write, fields: "old_string:s new_string:s replace_all:b"},
	{Name: "Write", Field: "file_path", Kind: effect.Write, fields: "content:s"},
	{Name: "Grep", Field: "path", Kind: effect.Read, fields: "pattern:s glob:s type:s output_mode:s head_limit:n multiline:b"},
	{Name: "Glob", Field: "path", Kind: effect.List, fields: "pattern:s"},
	{Name: "MultiEdit", Field: "file_path", Kind: effect.Write, fields: "edits:a"},
	{Name: "NotebookEdit", Field: "notebook_path", Kind: effect.Write, fields: "new_source:s cell_id:s cell_type:s edit_mode:s"},
	{Name: "NotebookRead", Field: "notebook_path", Kind: effect.Read},
	{Name: "LS", Field: "path", Kind: effect.List},
	{Name: "LSP", Field: "filePath", Kind: effect.Read},
	{Name: "Monitor", Field: "command", Kind: effect.Script, fields: "description:s timeout_ms:n"},
	{Name: "PowerShell", Field: "command", Kind: effect.Unknown, fields: shellFields},
	{Name: "WebFetch", Field: "url", Kind: effect.Fetch, fields: "prompt:s offset:n"},
	{Name: "WebSearch", Field: "query", Kind: effect.Use, Class: effect.Observes, fields: "allowed_domains:a blocked_domains:a"},
	{Name: "Agent", Field: "subagent_type", Kind: effect.Use, Class: effect.Harmless,
		fields: "description:s prompt:s model:s effort:s run_in_background:b name:s isolation:s mode:s team_name:s"},
	{Name: "Skill", Field: "skill", Kind: effect.Use, fields: "args:s"},
}

// The tools that rules know by name only.
const (
	harmlessTools = "TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskStop TaskOutput ToolSearch WaitForMcpServers CronList ListAgents EnterPlanMode " +
		"ExitPlanMode AskUserQuestion EndConversation ReportFindings ScheduleWakeup ListMcpResourcesTool ReadMcpResourceTool SubagentHandback"
	unaskedTools = "CronCreate CronDelete ExitWorktree EnterWorktree SendMessage SendUserFile RemoteTrigger PushNotification"
	otherTools   = "Artifact ClaudeDesign OfferChromeSetup Projects propose_skills ReadMcpResourceDirTool ReadNotifications RefreshMcpTools SendFeedback " +
		"SendUserMessage SetGoal ShareOnboardingGuide ShowOnboardingRolePicker Workflow Cd"
)

// Current returns the present name of a tool that has been renamed.
func Current(name string) string {
	switch name {
	case "Task":
		return "Agent"
	case "KillShell", "KillBash":
		return "TaskStop"
	case "BashOutput":
		return "TaskOutput"
	}
	return name
}

// Lookup returns the built-in tool with this name, in any case or under a former name.
func Lookup(name string) (Tool, bool) {
	if strings.HasPrefix(name, "mcp__") {
		return Tool{}, false
	}
	for i := range tools {
		if strings.EqualFold(tools[i].Name, name) {
			return tools[i], true
		}
	}
	for i, list := range [...]string{harmlessTools, unaskedTools, otherTools, "Task KillShell KillBash BashOutput"} {
		for known := range strings.SplitSeq(list, " ") {
			switch {
			case !strings.EqualFold(known, name):
			case Current(known) != known:
				return Lookup(Current(known))
			case i == 0:
				return Tool{Name: known, Kind: effect.Use, Class: effect.Harmless}, true
			default:
				return Tool{Name: known, Kind: effect.Use, Unasked: i == 1}, true
			}
		}
	}
	return Tool{}, false
}

// Takes reports whether the tool has an input of this name.
func (t Tool) Takes(field string) bool { return field == t.Field || t.typeOf(field) != 0 }

func (t Tool) typeOf(field string) byte {
	for spec := range strings.SplitSeq(t.fields, " ") {
		if name, typ, _ := strings.Cut(spec, ":"); name == field && typ != "" {
			return typ[0]
		}
	}
	return 0
}

// Filters reports whether a tool is trusted to leave denied files out of its results.
func Filters(name string) bool { return name == "Grep" || name == "Glob" }

// NeedsPerson reports whether a call is a question that only a person can answer.
func NeedsPerson(call effect.Call) bool {
	required, _ := call.Meta["anthropic/requiresUserInteraction"].(bool)
	return required || slices.Contains([]string{"AskUserQuestion", "ExitPlanMode"}, call.Tool)
}
