package sandbox

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/callgate/callgate/internal/paths"
)

// This file turns a plan into bubblewrap's command line.

type system struct {
	// passed are the files that bubblewrap inherits, and status is the one that it reports to.
	passed []*os.File
	status *os.File
	// held are the placeholders, and dismiss ends their janitor.
	held    []*os.File
	dismiss func()
}

// namespaces returns the arguments that do not depend on paths. A user namespace
// of its own also keeps a command from other processes' view of files, in /proc.
func (p *Plan) namespaces() []string {
	args := []string{"--unshare-user", "--cap-drop", "ALL"}
	if !p.opts.DeniesOnly {
		args = append(args, "--unshare-pid", "--unshare-net", "--unshare-ipc", "--die-with-parent")
	}
	return args
}

// kernelMounts returns the arguments for /dev and /proc.
func (p *Plan) kernelMounts(rootIsWritable bool) (args []string) {
	if !rootIsWritable || !p.opts.DeniesOnly {
		args = append(args, "--dev", "/dev", "--perms", "700", "--dir", memoryTemp)
	}
	if !p.opts.DeniesOnly && !p.settings.Is("enableWeakerNestedSandbox", true) {
		args = append(args, "--proc", "/proc")
	}
	return args
}

func (b *Box) wrap() error {
	p, cmd := b.plan, b.cmd
	if p.Places == nil {
		return nil
	}
	program, err := p.bubblewrap()
	if err != nil {
		return err
	}
	if err := b.cover(); err != nil {
		return err
	}
	args, err := b.mounts()
	if err != nil {
		return err
	}
	if b.status, err = memoryFile(nil); err != nil {
		return err
	}
	args = slices.Concat([]string{program}, p.namespaces(), args, []string{"--json-status-fd", b.pass(b.status)})
	if !p.opts.DeniesOnly {
		filter, err := p.filter()
		if err != nil {
			return err
		}
		f, err := memoryFile(filter)
		if err != nil {
			return err
		}
		if args = append(args, "--seccomp", b.pass(f)); !p.opts.Terminal {
			args = append(args, "--new-session")
		}
	}
	dir, err := os.Getwd()
	if err != nil && !paths.IsAbs(cmd.Dir) {
		return err
	}
	entry, err := b.entry()
	dir = paths.Real(paths.Join(dir, cmd.Dir))
	cmd.Path, cmd.Args = program, slices.Concat(args, []string{"--chdir", dir, "--"}, entry, []string{cmd.Path}, cmd.Args[min(1, len(cmd.Args)):])
	return err
}

func (b *Box) mounts() (args []string, _ error) {
	root, last := b.plan.Places[0], []string(nil)
	if flag := map[Access]string{Writable: "--dev-bind", ReadOnly: "--ro-bind"}[root.Access]; flag != "" {
		args = []string{flag, "/", "/"}
	}
	args = append(args, b.plan.kernelMounts(root.Access == Writable)...)
	tracked := b.plan.tracked()
	for _, place := range b.plan.Places[1:] {
		switch name := place.Path; {
		case place.text != "":
			f, err := memoryFile([]byte(place.text))
			if err != nil {
				return nil, err
			}
			args = append(args, "--ro-bind-data", b.pass(f), name)
		case place.mode&fs.ModeSymlink != 0 && place.Access != Hidden:
			target, _ := os.Readlink(name) // without a target, bubblewrap fails
			args = append(args, "--symlink", target, name)
		case place.Access == Writable:
			args = append(args, "--bind", name, name)
		case place.Missing && paths.IsDir(name): // quicker than a bind, and nothing in it reaches the disk
			args = append(args, "--perms", "555", "--tmpfs", name)
		case place.Access == ReadOnly || place.Missing:
			args = append(args, "--ro-bind", name, name)
		case !place.mode.IsDir(): // a device on a mount without devices cannot be opened, where an empty file would mislead
			args = append(args, "--ro-bind", "/dev/null", name)
		default:
			// Tools that walk a tree fail on a folder that cannot be searched, but git would take the files of an empty one for removed.
			perms := "555"
			if !b.plan.holdsPlaces(name) && tracked(name) {
				perms = "444"
			}
			args, last = append(args, "--perms", perms, "--tmpfs", name), append(last, "--remount-ro", name)
		}
	}
	return append(args, last...), nil
}

func (p *Plan) holdsPlaces(dir string) bool {
	return slices.ContainsFunc(p.Places, func(place Place) bool { return place.Path != dir && paths.Within(dir, place.Path) })
}

// tracked returns a test for whether git's index names a path. It reads the index only if it must.
func (p *Plan) tracked() func(name string) bool {
	root := paths.GitRoot(p.dirs[0])
	index := sync.OnceValue(func() func(string) bool { return paths.Tracked(root) })
	return func(name string) bool { return root != "" && paths.Within(root, name) && index()(name) }
}

// entry returns the words that run [enter] before the command, where that is needed.
func (b *Box) entry() ([]string, error) {
	if b.plan.network == nil && !b.plan.opts.Terminal {
		return nil, nil
	}
	f, err := os.Open("/proc/self/exe") // by its name, it may be hidden or gone
	if err != nil {
		return nil, err
	}
	self, socket := b.pass(f), ""
	if b.plan.network != nil {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		b.proxy, socket = newProxy(b.plan.network), b.pass(os.NewFile(uintptr(pair[1]), "inside"))
		go func() {
			if l, err := receiveListener(os.NewFile(uintptr(pair[0]), "outside")); err == nil {
				b.proxy.serve(l)
			}
		}()
	}
	return []string{"/proc/self/fd/" + self, againFlag, "enter", self, socket}, nil
}

// pass has bubblewrap inherit a file, and returns its number there.
func (b *Box) pass(f *os.File) string {
	b.passed, b.cmd.ExtraFiles = append(b.passed, f), append(slices.Clip(b.cmd.ExtraFiles), f)
	return strconv.Itoa(2 + len(b.cmd.ExtraFiles))
}

func memoryFile(data []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("callgate", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "memory")
	_, err = f.WriteAt(data, 0)
	return f, err
}
