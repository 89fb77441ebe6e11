package effect

import "fmt"

// Position is a place in a settings file. Line is 0 for what comes from no file.
type Position struct {
	// File is a path, or a label such as "--allowedTools".
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Col  int    `json:"col,omitempty"`
}

// String returns "file:line", or the label.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Problem is a flaw in settings: an error if it stops the load, or else a warning.
type Problem struct {
	Position
	Message string `json:"message"`
}

// Error returns "file:line:col: message".
func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Col, p.Message)
}

// String is the same as Error.
func (p *Problem) String() string { return p.Error() }

// Problemf returns a problem at this position.
func (p Position) Problemf(format string, args ...any) *Problem {
	return &Problem{p, fmt.Sprintf(format, args...)}
}

// Source says where a rule or setting comes from.
type Source string

// The sources, from the highest rank to the lowest, under the Agent SDK's names.
const (
	ManagedSettings Source = "policySettings"
	Session         Source = "session"
	CLIArg          Source = "cliArg"
	FlagSettings    Source = "flagSettings"
	LocalSettings   Source = "localSettings"
	ProjectSettings Source = "projectSettings"
	UserSettings    Source = "userSettings"
)
