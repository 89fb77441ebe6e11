package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// filter returns the seccomp program that closes what namespaces leave open.
func (p *Plan) filter() ([]byte, error) {
	// These are little-endian, and take clone's flags first.
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("%w: it needs amd64, arm64 or riscv64", ErrUnavailable)
	}
	const x32, typeBits = 0x40000000, 0xf
	var (
		allow  = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
		refuse = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
		absent = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)} // programs then do without
		kill   = bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS}
	)
	// The kernel's seccomp_data holds the call's number, the architecture, and from byte 16 the arguments.
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	when := func(test bpf.JumpTest, value uint32, then bpf.Instruction) []bpf.Instruction {
		return []bpf.Instruction{bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, then}
	}
	oneOf := func(then, otherwise bpf.Instruction, values ...uint32) (steps []bpf.Instruction) {
		for _, value := range values {
			steps = append(steps, when(bpf.JumpEqual, value, then)...)
		}
		return append(steps, otherwise)
	}
	// The other ABIs of a machine number the calls differently.
	program := append([]bpf.Instruction{load(4)}, when(bpf.JumpNotEqual, arch, kill)...)
	program = append(append(program, load(0)), when(bpf.JumpGreaterOrEqual, x32, absent)...)
	on := func(call uint32, first bpf.Instruction, rest ...bpf.Instruction) {
		program = append(append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(1 + len(rest))}, first), rest...)
	}

	families := []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	if p.settings.Is("network.allowAllUnixSockets", true) {
		families = append(families, unix.AF_UNIX)
	} else { // a pair of datagram sockets can still send to any path
		on(unix.SYS_SOCKETPAIR, load(24), append([]bpf.Instruction{bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: typeBits}}, oneOf(allow, refuse, unix.SOCK_STREAM, unix.SOCK_SEQPACKET)...)...)
	}
	on(unix.SYS_SOCKET, load(16), oneOf(allow, refuse, families...)...)
	on(unix.SYS_IO_URING_SETUP, absent)                                                 // it makes sockets unseen
	on(unix.SYS_IOCTL, load(24), oneOf(refuse, allow, unix.TIOCSTI, unix.TIOCLINUX)...) // typing into the user's shell
	for _, call := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_OPEN_BY_HANDLE_AT} {
		on(call, refuse)
	}
	if !p.settings.Is("allowNestedUserNamespaces", true) {
		on(unix.SYS_CLONE3, absent) // its flags are out of a filter's sight
		for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
			on(call, load(16), append(when(bpf.JumpBitsSet, unix.CLONE_NEWUSER, refuse), allow)...)
		}
	}
	raw, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
