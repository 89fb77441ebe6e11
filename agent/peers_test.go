//go:build peers

package agent_test

import (
	"slices"
	"testing"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/agent"
	"github.com/callgate/callgate/effect"
	"github.com/callgate/callgate/internal/fixture"
)

func TestTheRealFilesystemServer(t *testing.T) {
	r := newTrial(t)
	r.expect(agent.Options{
		Options: gateOptions{
			PermissionMode: callgate.DontAsk, AllowedTools: []string{"mcp__fs__read_text_file", "mcp__fs__write_file"}, DisallowedTools: []string{"mcp__fs__move_file", "Read(.env)"},
			ToolEffects: map[string]func(input) ([]effect.Effect, error){
				"mcp__fs__read_text_file": func(in input) ([]effect.Effect, error) { return []effect.Effect{effect.Reads(in.String("path"))}, nil },
			},
		},
		MCPServers: map[string]agent.MCPServer{"fs": {Command: "node", Args: []string{fixture.Peer(t, "@modelcontextprotocol/server-filesystem/dist/index.js"), r.WS}}},
	},
		`mcp__fs__read_text_file {"path": "$WS/notes.txt"}`, "old notes\n",
		`mcp__fs__read_text_file {"path": "$WS/.env"}`, "error: `.env` is denied…",
		`mcp__fs__write_file {"path": "$WS/a", "content": "x"}`, "Successfully wrote…",
		`mcp__fs__create_directory {"path": "$WS/b"}`, "error: `mcp__fs__create_directory` needs approval…")
	fixture.Equal(t, r.existing("a", "b"), "a")
	fixture.Equal(t, slices.Contains(r.offered(0), "mcp__fs__move_file"), false)
}
