//go:build bwrap && linux

package sandbox_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/callgate/callgate/internal/fixture"
)

// serve starts a server on loopback, and returns its port and its count of requests.
func serve(t *testing.T, start func(*httptest.Server)) (string, *atomic.Int32) {
	var count atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { count.Add(1) }))
	start(server)
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	return port, &count
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	open, opened := serve(t, (*httptest.Server).Start)
	secure, secured := serve(t, (*httptest.Server).StartTLS)
	closed, leaked := serve(t, (*httptest.Server).Start)
	get := func(url string) string {
		return python("import ssl, urllib.request as r; r.urlopen('" + url + "', context=ssl._create_unverified_context())")
	}
	direct := "! " + python("import socket; socket.create_connection(('127.0.0.1', "+closed+"))")
	p := newProject(t, `{}`)
	with := func(settings string, lines ...string) {
		t.Helper()
		p.Write("$HOME/.claude/settings.json", settings)
		p.expect(lines...)
	}
	with(`{}`, direct, "! "+get("http://127.0.0.1:"+closed))
	with(fmt.Sprintf(`{"sandbox": {"network": {"allowedDomains": ["127.0.0.1:%s", "localhost:%s"]}}}`, open, secure),
		get("http://127.0.0.1:"+open), get("https://localhost:"+secure), direct, "! echo > /dev/tcp/127.0.0.1/"+closed,
		"! "+get("http://127.0.0.1:"+closed), "! "+get("https://localhost:"+closed), "! "+get("http://127.0.0.1:0"+closed))
	out, _ := p.callgate("exec", "sh", "-c", get("http://127.0.0.1:"+closed))
	fixture.Contains(t, out, "callgate: warning: 127.0.0.1, port "+closed+", is not in sandbox.network.allowedDomains")

	// A wildcard admits the name, but not the address that it leads to.
	with(`{"sandbox": {"network": {"allowedDomains": ["*"]}}}`)
	out, _ = p.callgate("exec", "env", "no_proxy=", "NO_PROXY=", "sh", "-c", get("http://localhost:"+closed))
	fixture.Contains(t, out, "localhost leads to the private address")

	with(`{"permissions": {"allow": ["WebFetch(domain:localhost)"]}, "sandbox": {"network": {"deniedDomains": ["127.0.0.1:`+closed+`"]}}}`,
		get("http://localhost:"+open), "! "+get("http://localhost:"+closed))
	with(`{"permissions": {"deny": ["WebFetch(domain:localhost)"]}, "sandbox": {"network": {"allowedDomains": ["127.0.0.1"]}}}`, "! "+get("http://127.0.0.1:"+closed))
	with(`{"sandbox": {"network": {"httpProxyPort": `+open+`}}}`, get("http://by-own-proxy.test"))
	fixture.Equal(t, []int32{opened.Load(), secured.Load(), leaked.Load()}, []int32{3, 1, 0})
}

func TestHostSocketsAreClosed(t *testing.T) {
	p := newProject(t, `{}`)
	stream, err := net.Listen("unix", p.Path("s"))
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	packets, err := net.ListenPacket("unixgram", p.Path("p"))
	if err != nil {
		t.Fatal(err)
	}
	defer packets.Close()
	lines := []string{python("from socket import *; socket(AF_UNIX).connect('s')"), python("from socket import *; socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', 'p')")}
	p.expect("! "+lines[0], "! "+lines[1], python("import socket; socket.socketpair()"))
	p.Write("$HOME/.claude/settings.json", `{"sandbox": {"network": {"allowAllUnixSockets": true}}}`)
	p.expect(strings.Join(lines, " && "))
}
