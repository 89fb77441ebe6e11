package proxy

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/policy"
)

type fields map[string]json.RawMessage

type toolInfo struct {
	Name        string
	Meta        callgate.Input `json:"_meta"`
	Annotations struct{ ReadOnlyHint bool }
}

// offered takes the denied tools out of one page of the list.
func (p *Proxy) offered(result json.RawMessage) (json.RawMessage, error) {
	var page fields
	var tools []json.RawMessage
	if json.Unmarshal(result, &page) != nil || json.Unmarshal(page["tools"], &tools) != nil {
		return nil, errors.New("the server's list of tools cannot be read")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	page["tools"], err = json.Marshal(slices.DeleteFunc(tools, func(tool json.RawMessage) bool {
		var info toolInfo
		if json.Unmarshal(tool, &info) != nil {
			return true
		}
		p.tools[info.Name] = info
		return len(p.Gate.Tools([]string{policy.MCPName(p.Name, info.Name)})) == 0
	}))
	if err != nil {
		return nil, err
	}
	return json.Marshal(page)
}

// call is the one place where a call reaches the server. What is sent is written
// anew from what was judged, so a repeated key cannot mean one thing here and another there.
func (p *Proxy) call(ctx, deciding context.Context, req *jsonrpc.Request) {
	var (
		params fields
		name   string
		input  callgate.Input
	)
	err := errors.Join(json.Unmarshal(req.Params, &params), json.Unmarshal(params["name"], &name))
	if err == nil && params["arguments"] != nil {
		dec := json.NewDecoder(bytes.NewReader(params["arguments"]))
		dec.UseNumber()
		err = dec.Decode(&input)
	}
	if err != nil {
		take(p, p.deciding, req.ID)
		p.answer(ctx, &jsonrpc.Response{ID: req.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "a call needs a name, and its arguments as an object"}})
		return
	}
	p.mu.Lock()
	info := p.tools[name]
	p.mu.Unlock()
	d := p.Gate.Decide(deciding, callgate.Call{Tool: policy.MCPName(p.Name, name), Input: input, Meta: info.Meta, ReadOnly: info.Annotations.ReadOnlyHint})
	switch take(p, p.deciding, req.ID); {
	case deciding.Err() != nil: // a cancelled request gets no answer
	case !d.Allowed():
		p.answer(ctx, &jsonrpc.Response{ID: req.ID, Result: json.RawMessage(`{"isError":true,"content":[{"type":"text","text":` + string(encode(d.Message)) + `}]}`)})
	default:
		maps.DeleteFunc(params, func(key string, _ json.RawMessage) bool {
			return strings.EqualFold(key, "name") || strings.EqualFold(key, "arguments")
		})
		if params["name"] = encode(name); d.Input != nil {
			params["arguments"] = encode(d.Input)
		}
		req.Params = encode(params)
		p.forward(ctx, req)
	}
}

// encode is for values that came as JSON.
func encode[V string | fields | callgate.Input](value V) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

func (p *Proxy) noteCapabilities(params json.RawMessage) {
	var hello struct{ Capabilities struct{ Elicitation fields } }
	_ = json.Unmarshal(params, &hello) // the server refuses a bad one
	modes := hello.Capabilities.Elicitation
	p.mu.Lock()
	defer p.mu.Unlock()
	p.elicits = modes != nil && (modes["url"] == nil || modes["form"] != nil) // an empty object means forms
}

// Elicit asks the client's user.
func (p *Proxy) Elicit(ctx context.Context, req callgate.Request) (callgate.Result, error) {
	p.mu.Lock()
	elicits := p.elicits
	p.mu.Unlock()
	if !elicits {
		return callgate.Result{Behavior: callgate.Deny, Message: "The call needs approval, and this MCP client cannot ask for it (" + req.Decision.String() + ")."}, nil
	}
	// The server cannot guess the ID, and so cannot put a question of its own under it.
	id, _ := jsonrpc.MakeID("callgate-" + rand.Text()) // a string is valid
	answer := make(chan *jsonrpc.Response, 1)
	put(p, p.asking, id, answer)
	// A required field keeps a client that accepts empty forms by itself from approving.
	const schema = `{"type":"object","properties":{"allow":{"type":"boolean","title":"Allow this call"}},"required":["allow"]}`
	message := "Allow " + req.Tool + " with " + string(encode(req.Input)) + "?\n" + strconv.Quote(req.Decision.String())
	question := encode(fields{"message": encode(message), "requestedSchema": json.RawMessage(schema)})
	if err := p.Client.Write(ctx, &jsonrpc.Request{ID: id, Method: "elicitation/create", Params: question}); err != nil {
		return callgate.Result{}, err
	}
	select {
	case <-ctx.Done():
		withdrawal := &jsonrpc.Request{Method: "notifications/cancelled", Params: encode(callgate.Input{"requestId": id.Raw()})}
		return callgate.Result{}, errors.Join(context.Cause(ctx), p.Client.Write(context.WithoutCancel(ctx), withdrawal))
	case resp := <-answer:
		var result struct {
			Action  string
			Content struct{ Allow bool }
		}
		if resp.Error == nil && json.Unmarshal(resp.Result, &result) == nil && result.Action == "accept" && result.Content.Allow {
			return callgate.Result{Behavior: callgate.Allow}, nil
		}
		return callgate.Result{Behavior: callgate.Deny}, resp.Error
	}
}
