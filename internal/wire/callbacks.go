package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/hook"
	"github.com/callgate/callgate/internal/hooks"
	"github.com/callgate/callgate/policy"
)

// This file is what the host carries for its program: the permission callback, hooks and MCP servers.

// ask makes the host the person of step 7.
func (s *server) ask(ctx context.Context, req callgate.Request) (result callgate.Result, _ error) {
	d := req.Decision
	request := object{"subtype": "can_use_tool", "tool_name": req.Tool, "input": req.Input, "tool_use_id": req.ID,
		"decision_reason": d.String(), "decision_reason_type": reasonType(d)}
	if d.Suggestions != nil {
		request["permission_suggestions"] = d.Suggestions
	}
	if d.AgentID != "" {
		request["agent_id"] = d.AgentID
	}
	answer, err := s.request(ctx, request)
	if err != nil {
		return result, err
	}
	dec := json.NewDecoder(bytes.NewReader(answer))
	dec.UseNumber()
	if err := dec.Decode(&result); err != nil {
		return callgate.Result{}, fmt.Errorf("the host's answer cannot be read: %w", err)
	}
	result.UpdatedPermissions = s.permitted(result.UpdatedPermissions)
	return result, nil
}

// permitted drops a change to bypass mode that the launch did not provide for.
func (s *server) permitted(updates []policy.Update) []policy.Update {
	return slices.DeleteFunc(updates, func(u policy.Update) bool {
		return u.Type == policy.SetMode && u.Mode == callgate.BypassPermissions && !s.MayBypass
	})
}

func (s *server) hookFunc(id string) hook.Func {
	return func(ctx context.Context, in hook.Input) (hook.Output, error) {
		answer, err := s.request(ctx, object{"subtype": "hook_callback", "callback_id": id, "tool_use_id": in.ToolUseID, "input": in})
		if err != nil {
			return hook.Output{}, err
		}
		out, err := hooks.ParseReply(in.Event, answer)
		out.UpdatedPermissions = s.permitted(out.UpdatedPermissions)
		return out, err
	}
}

// A hostedServer is the connection to an MCP server within the host.
type hostedServer struct {
	host    *host
	name    string
	answers chan jsonrpc.Message
	open    context.Context
	close   context.CancelFunc
}

func (h *host) hosted(name string) *hostedServer {
	open, cancel := context.WithCancel(context.Background())
	return &hostedServer{h, name, make(chan jsonrpc.Message), open, cancel}
}

func (c *hostedServer) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *hostedServer) SessionID() string { return "" }

func (c *hostedServer) Close() error {
	c.close()
	return nil
}

func (c *hostedServer) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case m := <-c.answers:
		return m, nil
	case <-c.open.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *hostedServer) Write(ctx context.Context, m jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	request := object{"subtype": "mcp_message", "server_name": c.name, "message": json.RawMessage(data)}
	call, ok := m.(*jsonrpc.Request)
	if !ok || !call.IsCall() {
		_, err := c.host.request(ctx, request)
		return err
	}
	go func() {
		answer, err := c.exchange(request)
		if err != nil {
			answer = &jsonrpc.Response{ID: call.ID, Error: err}
		}
		select {
		case c.answers <- answer:
		case <-c.open.Done():
		}
	}()
	return nil
}

func (c *hostedServer) exchange(request object) (jsonrpc.Message, error) {
	data, err := c.host.request(c.open, request)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Response json.RawMessage `json:"mcp_response"`
	}
	if json.Unmarshal(data, &answer) != nil || answer.Response == nil {
		return nil, errors.New("the host's answer has no mcp_response")
	}
	return jsonrpc.DecodeMessage(answer.Response)
}
