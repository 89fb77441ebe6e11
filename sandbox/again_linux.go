package sandbox

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file is what the program does when this package runs it again.

const againFlag = "--callgate-sandbox"

func init() {
	if len(os.Args) < 3 || os.Args[1] != againFlag {
		return
	}
	if args := os.Args[3:]; os.Args[2] == "sweep" {
		sweep(args)
	} else if len(args) > 2 {
		fmt.Fprintf(os.Stderr, "callgate: %v\n", enter(args[0], args[1], args[2:]))
		os.Exit(126)
	}
	os.Exit(0)
}

// enter runs in the sandbox, and becomes the command. Its arguments are the
// descriptor of this executable, and that of a socket for the proxy's listener or "".
func enter(self, socket string, command []string) error {
	if fd, err := strconv.Atoi(self); err == nil {
		unix.CloseOnExec(fd)
	}
	if fd, err := strconv.Atoi(socket); err == nil {
		if unix.CloseOnExec(fd); sendListener(fd) != nil {
			return fmt.Errorf("the proxy's port cannot be opened: %w", ErrUnavailable)
		}
	}
	// exec resets a signal that is caught, but not one that is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
	return fmt.Errorf("%s: %w", command[0], unix.Exec(command[0], command, os.Environ()))
}

// sendListener opens the proxy's port. Only a process in the sandbox can, and then one outside can serve it.
func sendListener(socket int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrInet4{Addr: proxyAddress.Addr().As4(), Port: int(proxyAddress.Port())})
	}
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil {
		err = unix.Sendmsg(socket, []byte{0}, unix.UnixRights(fd), nil, 0)
	}
	return err
}

// receiveListener waits for sendListener, or for the other end of the socket to be closed.
func receiveListener(socket *os.File) (net.Listener, error) {
	defer socket.Close()
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(int(socket.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) == 0 {
		return nil, net.ErrClosed
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fds[0]), "proxy")
	defer f.Close()
	return net.FileListener(f)
}
