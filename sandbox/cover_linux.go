package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/callgate/callgate/internal/paths"
	"github.com/callgate/callgate/internal/proc"
)

// A mount needs something to stand on, so a missing path gets a placeholder.
// Removing that would take the mount off in every sandbox. So each sandbox holds
// a shared lock on it, and the last to end removes it. A placeholder is known
// by a sticky bit that has no other use, as only its owner may write to it.

func isPlaceholder(mode fs.FileMode) bool { return mode&(fs.ModeSticky|0o022) == fs.ModeSticky }

// isVacant reports whether a path is a placeholder that nobody has put to use.
func isVacant(name string, info fs.FileInfo) bool {
	if !isPlaceholder(info.Mode()) {
		return false
	}
	if info.IsDir() {
		entries, err := paths.List(name)
		return errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0
	}
	want, _ := standIn(name, path.Dir(name))
	text, err := paths.ReadFile(name, 100)
	return errors.Is(err, fs.ErrNotExist) || err == nil && string(text) == want
}

func isOurs(name string) bool {
	var st unix.Stat_t
	return unix.Lstat(name, &st) == nil && int(st.Uid) == os.Getuid()
}

func mayWrite(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// hold makes a placeholder unless there is one, and locks it.
func hold(name, text string, isFile bool) (*os.File, error) {
	for range 1000 {
		err := place(name, text, isFile)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		f, err := open(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil && stillThere(f) != nil {
			return f, nil
		}
		f.Close()
		time.Sleep(time.Millisecond) // another sandbox is removing it
	}
	return nil, fmt.Errorf("%s cannot be locked", name)
}

func open(name string) (*os.File, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

func place(name, text string, isFile bool) error {
	if !isFile {
		return os.Mkdir(name, fs.ModeSticky|0o755)
	}
	f, err := os.CreateTemp(path.Dir(name), ".callgate") // it must never be seen without its text
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.WriteString(text); err == nil {
		err = f.Chmod(fs.ModeSticky | 0o644)
	}
	if err == nil {
		err = os.Link(f.Name(), name)
	}
	return errors.Join(err, os.Remove(f.Name()))
}

// stillThere returns nil unless an open file is what its name leads to.
func stillThere(f *os.File) fs.FileInfo {
	held, err := f.Stat()
	if now, statErr := os.Lstat(f.Name()); err != nil || statErr != nil || !os.SameFile(held, now) {
		return nil
	}
	return held
}

// letGo closes a placeholder, and removes it if no other sandbox holds it.
func letGo(f *os.File) {
	defer f.Close()
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return
	}
	switch info := stillThere(f); {
	case info == nil || !isPlaceholder(info.Mode()):
	case info.IsDir() && unix.Rmdir(f.Name()) == nil:
	case isVacant(f.Name(), info):
		_ = os.Remove(f.Name()) // one that stays does no harm
	default:
		_ = f.Chmod(info.Mode().Perm()) // it has been put to use, and is now its user's
	}
}

// cover puts the plan's placeholders in place.
func (b *Box) cover() error {
	home := paths.Real(b.plan.ws.Home)
	for _, place := range b.plan.Places {
		if !place.Missing && !isPlaceholder(place.mode) {
			continue
		}
		text, isFile := standIn(place.Path, home)
		f, err := hold(place.Path, text, isFile && place.Access != Writable)
		if err != nil {
			return fmt.Errorf("the sandbox cannot cover a path: %w", err)
		}
		b.held = append(b.held, f)
	}
	if held := b.held; held != nil { // most commands are over before they need a janitor
		started := make(chan func(), 1)
		timer := time.AfterFunc(20*time.Millisecond, func() { started <- startJanitor(held) })
		b.dismiss = func() {
			if !timer.Stop() {
				(<-started)()
			}
		}
	}
	return nil
}

// startJanitor starts a shell that has the placeholders removed if this process is killed. It returns what dismisses it.
// Without one, they stay until the next sandbox in the folder ends.
func startJanitor(held []*os.File) (dismiss func()) {
	cmd := exec.Command(proc.Shell, "-c", `read _; exec /proc/self/fd/3 "$@"`, "callgate-janitor", againFlag, "sweep")
	for _, f := range slices.Backward(held) {
		cmd.Args = append(cmd.Args, f.Name())
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return func() {}
	}
	defer self.Close()
	cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.SysProcAttr = "/", []string{}, []*os.File{self}, &syscall.SysProcAttr{Setsid: true}
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return func() {}
	}
	return func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it has nothing to say
	}
}

func sweep(names []string) {
	time.Sleep(100 * time.Millisecond) // for the kernel to end the sandbox's processes
	for _, name := range names {
		if f, err := open(name); err == nil {
			letGo(f)
		}
	}
}
