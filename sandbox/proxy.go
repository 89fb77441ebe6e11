package sandbox

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/callgate/callgate/internal/hosts"
)

// A proxy is a sandbox's only way out: an HTTP proxy that runs outside it.
type proxy struct {
	*network
	ctx  context.Context
	stop context.CancelFunc

	mu      sync.Mutex
	refused []string
}

func newProxy(n *network) *proxy {
	x := &proxy{network: n}
	x.ctx, x.stop = context.WithCancel(context.Background())
	return x
}

// serve returns when the proxy is stopped.
func (x *proxy) serve(l net.Listener) {
	context.AfterFunc(x.ctx, func() { _ = l.Close() })
	if x.upstream != "" {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go x.passOn(conn)
		}
		return
	}
	quiet := log.New(io.Discard, "", 0) // standard error is the command's
	transport := &http.Transport{DialContext: x.dial, DisableCompression: true}
	defer transport.CloseIdleConnections()
	forward := &httputil.ReverseProxy{Transport: transport, ErrorHandler: x.fail, ErrorLog: quiet, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery }}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, BaseContext: func(net.Listener) context.Context { return x.ctx },
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				x.tunnel(w, r)
			} else {
				forward.ServeHTTP(w, r)
			}
		})}
	defer server.Close()
	_ = server.Serve(l) // it ends with the listener
}

// dial is the one way out. It dials the very name that it has checked.
func (x *proxy) dial(ctx context.Context, _, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(port, 10, 16)
	host := hosts.Of(address)
	if err != nil || portErr != nil || host == "" {
		return nil, errors.New("the address is not a host and a port")
	}
	port = strconv.FormatUint(number, 10)
	if err := x.checkName(host, port); err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: time.Minute, Control: func(_, dialled string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(dialled)
		if err != nil {
			return err
		}
		return x.checkAddress(host, to)
	}}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

func (x *proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	const remembered = 10
	why, refused := errors.AsType[refusal](err)
	if !refused {
		http.Error(w, "callgate: "+err.Error(), http.StatusBadGateway)
		return
	}
	x.mu.Lock()
	if len(x.refused) < remembered && !slices.Contains(x.refused, string(why)) {
		x.refused = append(x.refused, string(why))
	}
	x.mu.Unlock()
	http.Error(w, "callgate: "+string(why), http.StatusForbidden)
}

func (x *proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := x.dial(x.ctx, "tcp", r.Host)
	if err != nil {
		x.fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered()) // it is there already
	_, _ = far.Write(early)                               // a broken connection ends join
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	x.join(near, far)
}

func (x *proxy) passOn(near net.Conn) {
	defer near.Close()
	if far, err := new(net.Dialer).DialContext(x.ctx, "tcp", net.JoinHostPort("localhost", x.upstream)); err == nil {
		defer far.Close()
		x.join(near, far)
	}
}

// join copies both ways until both have ended.
func (x *proxy) join(a, b net.Conn) {
	defer context.AfterFunc(x.ctx, func() { _, _ = a.Close(), b.Close() })()
	var wg sync.WaitGroup
	for _, way := range [][2]net.Conn{{a, b}, {b, a}} {
		wg.Go(func() {
			_, _ = io.Copy(way[0], way[1]) // either side may hang up
			if tcp, ok := way[0].(*net.TCPConn); ok {
				_ = tcp.CloseWrite()
			}
		})
	}
	wg.Wait()
}

// Refused says which connections the proxy has refused, and why.
func (b *Box) Refused() []string {
	if b.proxy == nil {
		return nil
	}
	b.proxy.mu.Lock()
	defer b.proxy.mu.Unlock()
	return slices.Clone(b.proxy.refused)
}
