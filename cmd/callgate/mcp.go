package main

import (
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/callgate/callgate"
	"github.com/callgate/callgate/internal/mcpserver"
	"github.com/callgate/callgate/internal/proxy"
)

func mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp --name NAME [flags] (-- COMMAND... | --url URL)",
		Short: "Put the gate between an MCP client and a server",
		Long: `Put the gate between an MCP client, on standard input and output, and a server.
Rules call the server's tools mcp__NAME__TOOL.`,
		Example: "  callgate mcp --name files --allowedTools 'mcp__files__read_*' -- mcp-server-filesystem .",
	}
	flags, p := addGateFlags(cmd), new(proxy.Proxy)
	cmd.Flags().StringVar(&p.Name, "name", "", "the server's `name` in rules")
	url := cmd.Flags().String("url", "", "the `address` of a server that speaks streamable HTTP")
	noLog := cmd.Flags().Bool("no-log", false, "keep no log of the decisions")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if p.Remote = *url != ""; p.Name == "" || p.Remote == (len(args) > 0) {
			return errors.New("give --name, and either --url or a command after --")
		}
		if flags.opts.Prompter = p.Elicit; !*noLog {
			if flags.opts.Log, err = openLog("mcp"); err != nil {
				return err
			}
		}
		if p.Gate, err = flags.gate(); err != nil {
			return err
		}
		if file := p.Gate.ForbidsServer(p.Name, args, *url, false); file != "" {
			return fmt.Errorf("%s forbids the MCP server %s", file, p.Name)
		}
		config := mcpserver.Config{URL: *url}
		if !p.Remote {
			config.Command, config.Args = args[0], args[1:]
		}
		return serveProxy(cmd, p, config, p.Gate.Workspace())
	}
	return cmd
}

func serveProxy(cmd *cobra.Command, p *proxy.Proxy, config mcpserver.Config, ws callgate.Workspace) error {
	ctx, stop := untilSignalled(cmd.Context())
	defer stop()
	link, err := mcpserver.Dial(config, ws.Dir, ws.Env)
	if err != nil {
		return err
	}
	defer link.Kill()
	p.Agreed = link.SetVersion
	if p.Server, err = link.Transport.Connect(ctx); err != nil {
		return err
	}
	defer p.Server.Close()
	if p.Client, err = new(mcp.StdioTransport).Connect(ctx); err != nil {
		return err
	}
	if err := p.Run(ctx); err != nil {
		return link.Explain(err)
	}
	return nil
}
