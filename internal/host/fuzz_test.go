package host_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/fixture"
	"github.com/callgate/callgate/internal/host"
)

// FuzzPayload checks that any payload gets an answer that a host can read, and that it approves nothing.
func FuzzPayload(f *testing.F) {
	for _, call := range []string{
		`"Bash", "tool_input": {"command": "git push"}`,
		`"Grep", "tool_input": {"pattern": "a", "path": "src", "glob": "*.{a,b}"}, "agent_id": "a", "permission_mode": "plan"`,
		`"apply_patch", "tool_input": {"command": "*** Begin Patch\n*** Update File: a\n*** Move to: docs/b\n*** End Patch"}`,
		`"shell", "tool_input": {"command": ["sh", "-c", "ls"], "workdir": "src"}, "hook_event_name": "PermissionRequest"`,
		`"run_shell_command", "tool_input": {"command": "cat .env", "dir_path": "src"}, "hook_event_name": "BeforeTool"`,
		`"read_many_files", "tool_input": {"include": ["**/*"]}`,
		`"web_fetch", "tool_input": {"prompt": "see https://a.test"}`,
		`"mcp_db_drop", "tool_input": {}, "mcp_context": {"server_name": "db", "tool_name": "drop"}`,
	} {
		f.Add(`{"tool_name": ` + call + `}`)
	}
	fix := fixture.New(f)
	f.Chdir(fix.WS)
	f.Setenv("HOME", fix.Home)
	opts := fix.Options(callgate.Options{NoSettingsFiles: true, DisallowedTools: []string{"Bash(git push *)", "Read(/.env)", "Edit(/docs/**)"}})
	f.Fuzz(func(t *testing.T, payload string) {
		if strings.Contains(payload, `"/`) || strings.Contains(payload, " /") || strings.Contains(payload, "..") {
			t.Skip("it may walk the whole disk")
		}
		for _, h := range host.All {
			reply := host.Hook{Host: h, Options: opts}.Answer(t.Context(), []byte(payload))
			if reply != "" && !json.Valid([]byte(reply)) || strings.Contains(reply, "panic: ") || strings.Contains(reply, `":"allow"`) || reply == "" && payload == "" {
				t.Errorf("%s: %q", h, reply)
			}
		}
	})
}
