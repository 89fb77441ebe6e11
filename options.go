package callgate

import (
	"context"
	"errors"
	"log/slog"

	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/policy"
)

// The vocabulary that most programs need, so that one import serves.
type (
	// Call is one use of a tool that a model has asked for.
	Call = effect.Call
	// Input is a call's JSON input.
	Input = effect.Input
	// Behavior is a verdict.
	Behavior = effect.Behavior
	// Mode is a permission mode.
	Mode = effect.Mode
	// Source says where a rule or setting comes from, or is saved to.
	Source = effect.Source
	// PermissionUpdate changes rules, directories or the mode.
	PermissionUpdate = policy.Update
)

// The verdicts.
const (
	Allow = effect.Allow
	Ask   = effect.Ask
	Deny  = effect.Deny
)

// The modes.
const (
	// Default approves what rules allow and reads in the working directories, and asks about the rest.
	Default = effect.Default
	// AcceptEdits also approves edits in the working directories.
	AcceptEdits = effect.AcceptEdits
	// Plan denies all that has, or may have, side effects.
	Plan = effect.Plan
	// DontAsk denies whatever no rule or hook approves.
	DontAsk = effect.DontAsk
	// BypassPermissions approves whatever no deny rule, ask rule or hook stops.
	BypassPermissions = effect.BypassPermissions
	// Auto is AcceptEdits, with a [Classifier] for what would be asked.
	Auto = effect.Auto
)

// The sources of settings that can be chosen or saved to. Session lasts for the life of the gate.
const (
	UserSettings    = effect.UserSettings
	ProjectSettings = effect.ProjectSettings
	LocalSettings   = effect.LocalSettings
	Session         = effect.Session
)

// ErrRestrictedBypass is returned for bypassPermissions with AllowedTools, which would restrict nothing.
var ErrRestrictedBypass = errors.New(`bypassPermissions approves every tool, so the allowed tools would restrict nothing.
  To run only the listed tools:  --permission-mode dontAsk --allowedTools …               (DontAsk with AllowedTools)
  To run all but a few:          --permission-mode bypassPermissions --disallowedTools …  (BypassPermissions with DisallowedTools)
  If the machine itself is the boundary, say so with --disposable-environment (DisposableEnvironment)`)

// Options configure a [Gate]. The zero value decides for the current directory
// by the user's and the project's settings files.
type Options struct {
	// PermissionMode is the starting mode. If empty, the settings choose, and otherwise it is Default.
	PermissionMode Mode
	// AllowedTools and DisallowedTools are allow and deny rules. An entry may hold several, separated by commas.
	AllowedTools, DisallowedTools []string
	// Permissions are further rules, as a settings file would list them.
	Permissions Permissions
	// Settings is the path of a further settings file, or its JSON text.
	Settings string
	// SettingSources chooses among the user's, the project's and the local file.
	// Nil means all three. Managed settings are read regardless.
	SettingSources []Source
	// NoSettingsFiles reads no settings file, managed ones included, and no
	// record of trust, and saves none. Paths in calls are still looked up on disk.
	NoSettingsFiles bool
	// ManagedDir replaces the system's folder of managed settings.
	ManagedDir string

	// Dir is the working directory. If empty, it is the process's.
	Dir string
	// AdditionalDirectories are further working directories, which must exist.
	AdditionalDirectories []string
	// Home is what "~" stands for. If empty, it is taken from Env.
	Home string
	// Env is the environment of hooks, and says where settings are. Nil means the process's.
	Env []string

	// Trust applies all of the working directory's settings, whether or not it is recorded as trusted.
	Trust bool
	// DisposableEnvironment states that the machine is the boundary, and so permits BypassPermissions with AllowedTools.
	DisposableEnvironment bool

	// SandboxesBash states that Bash commands are run through package sandbox, so that
	// settings such as autoAllowBashIfSandboxed apply. Package agent sets it.
	SandboxesBash bool

	// Hooks run after those of the settings files.
	Hooks []hook.Hook
	// NoCommandHooks ignores the hooks in settings files.
	NoCommandHooks bool
	// SessionID is passed to hooks and the log.
	SessionID string

	// Log receives a record of each decision, with secrets and file contents
	// taken out. If it returns an error, the call is denied. See package audit.
	Log slog.Handler

	// CanUseTool gets every call that no hook, rule or mode has settled, reads included.
	CanUseTool CanUseTool
	// Prompter asks a person.
	Prompter Prompter
	// Classifier decides in Auto mode. Without one, Auto asks.
	Classifier Classifier
	// ToolEffects declares what your own tools do, by name. A tool that is not declared may do anything.
	ToolEffects map[string]func(Input) ([]effect.Effect, error)
}

// Permissions are lists of rules.
type Permissions struct{ Allow, Ask, Deny []string }

// CanUseTool answers for a call that no hook, rule or mode has settled. It may
// be called concurrently, and should return when ctx ends. An error, a panic or
// an empty Behavior denies that call. Its approval does not clear a possible
// match of a deny rule or a critical removal: those go on to a person.
type CanUseTool func(ctx context.Context, req Request) (Result, error)

// Prompter asks a person, who allows or denies. A gate and its children put one
// question at a time. It should return when ctx ends. An error denies the call.
type Prompter func(ctx context.Context, req Request) (Result, error)

// A Classifier stands in for the person in Auto mode. It is not consulted where
// an ask rule, a hook or the floor asks. It may be called concurrently, and an
// error denies the call. Of its result only Behavior and Message count.
type Classifier interface {
	Classify(ctx context.Context, req Request) (Result, error)
}

// A Request is a call that awaits an answer.
type Request struct {
	// Call holds a copy of the input, after any rewrite by hooks.
	Call
	// Effects are what the call does. They must not be changed.
	Effects []effect.Effect
	// Decision is what would apply without an answer, with its reason, its suggestions and the subagent.
	Decision Decision
}

// A Result is an answer to a [Request].
type Result struct {
	Behavior Behavior
	// UpdatedInput, if not empty, runs in place of the input. Hooks, deny rules and ask rules see it first.
	UpdatedInput Input
	// UpdatedPermissions are applied with an approval. For "always", pass the decision's Suggestions.
	UpdatedPermissions []PermissionUpdate
	// Message tells the model why the call is denied, and what to do instead.
	Message string
	// Interrupt, with a denial, asks that the agent's turn end.
	Interrupt bool
}
