// Package proxy puts a gate between an MCP client and a server.
//
// It relays JSON-RPC messages rather than being a server and a client, so what it does not know passes through.
package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callgate/callgate"
)

// A Proxy stands before one server.
type Proxy struct {
	// Name is the server's name in rules.
	Name string
	// Gate has [Proxy.Elicit] as its Prompter.
	Gate           *callgate.Gate
	Client, Server mcp.Connection
	// Remote is set if a write to the server may last until it answers.
	Remote bool
	// Agreed is told the protocol version that the server has chosen.
	Agreed func(version string)

	mu sync.Mutex
	// awaited has the methods of the client's open requests whose answers are read, deciding its calls that the gate holds, and asking the proxy's own questions.
	awaited  map[jsonrpc.ID]string
	deciding map[jsonrpc.ID]context.CancelFunc
	asking   map[jsonrpc.ID]chan *jsonrpc.Response
	tools    map[string]toolInfo
	elicits  bool
}

// Run relays until either side ends. It returns nil if that is the client.
func (p *Proxy) Run(ctx context.Context) error {
	p.awaited, p.deciding = map[jsonrpc.ID]string{}, map[jsonrpc.ID]context.CancelFunc{}
	p.asking, p.tools = map[jsonrpc.ID]chan *jsonrpc.Response{}, map[string]toolInfo{}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	errClientLeft := errors.New("the client has left")
	go func() {
		err := relay(ctx, p.Client, p.fromClient)
		if errors.Is(err, io.EOF) {
			err = errClientLeft
		}
		stop(err)
	}()
	go func() { stop(fmt.Errorf("the server has ended: %w", relay(ctx, p.Server, p.fromServer))) }()
	if <-ctx.Done(); errors.Is(context.Cause(ctx), errClientLeft) {
		return nil
	}
	return context.Cause(ctx)
}

func relay(ctx context.Context, from mcp.Connection, handle func(context.Context, jsonrpc.Message) error) error {
	for {
		m, err := from.Read(ctx)
		if err == nil {
			err = handle(ctx, m)
		}
		if err != nil {
			return err
		}
	}
}

// take removes an entry from one of the proxy's maps, and returns it.
func take[V any](p *Proxy, from map[jsonrpc.ID]V, id jsonrpc.ID) V {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(from, id)
	return from[id]
}

func put[V any](p *Proxy, into map[jsonrpc.ID]V, id jsonrpc.ID, value V) {
	p.mu.Lock()
	defer p.mu.Unlock()
	into[id] = value
}

func (p *Proxy) fromClient(ctx context.Context, m jsonrpc.Message) error {
	req, isRequest := m.(*jsonrpc.Request)
	if !isRequest {
		if resp, ok := m.(*jsonrpc.Response); ok {
			if waiting := take(p, p.asking, resp.ID); waiting != nil {
				waiting <- resp
				return nil
			}
		}
		return p.Server.Write(ctx, m)
	}
	switch req.Method {
	case "tools/call":
		if req.IsCall() { // as a notification it is not valid, and is dropped
			deciding, cancel := context.WithCancel(ctx)
			put(p, p.deciding, req.ID, cancel)
			go func() {
				defer cancel()
				p.call(ctx, deciding, req)
			}()
		}
		return nil
	case "tools/list":
		put(p, p.awaited, req.ID, req.Method)
	case "initialize":
		put(p, p.awaited, req.ID, req.Method)
		p.noteCapabilities(req.Params)
	case "notifications/cancelled":
		var params mcp.CancelledParams
		if json.Unmarshal(req.Params, &params) == nil {
			id, _ := jsonrpc.MakeID(params.RequestID) // a bad one matches nothing
			if cancel := take(p, p.deciding, id); cancel != nil {
				cancel()
				return nil
			}
		}
	}
	if p.Remote && req.IsCall() {
		go p.forward(ctx, req)
		return nil
	}
	return p.Server.Write(ctx, req)
}

func (p *Proxy) forward(ctx context.Context, req *jsonrpc.Request) {
	if err := p.Server.Write(ctx, req); err != nil {
		p.answer(ctx, &jsonrpc.Response{ID: req.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}})
	}
}

func (p *Proxy) answer(ctx context.Context, resp *jsonrpc.Response) {
	_ = p.Client.Write(ctx, resp) // if the client is gone, the next read says so
}

func (p *Proxy) fromServer(ctx context.Context, m jsonrpc.Message) error {
	resp, isResponse := m.(*jsonrpc.Response)
	if !isResponse {
		return p.Client.Write(ctx, m)
	}
	var hello struct{ ProtocolVersion string }
	switch method := take(p, p.awaited, resp.ID); {
	case resp.Error != nil:
	case method == "tools/list":
		if resp.Result, resp.Error = p.offered(resp.Result); resp.Error != nil {
			resp.Result = nil
		}
	case method == "initialize" && json.Unmarshal(resp.Result, &hello) == nil:
		p.Agreed(hello.ProtocolVersion)
	}
	return p.Client.Write(ctx, m)
}
