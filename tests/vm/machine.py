# SPDX-License-Identifier: MIT
"""Starts QEMU and its file servers, and collects what the guest reports."""

import os
import platform
import re
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

VIRTIOFSD = "/usr/lib/qemu/virtiofsd"
# A child must not outlive a runner that is killed outright.
TIED_TO_PARENT = ["setpriv", "--pdeathsig", "KILL"]


class Failure(Exception):
    """The guest cannot be started; the text says why."""


@dataclass
class Kernel:
    architecture: str
    image: Path
    modules: Path

    @property
    def release(self) -> str:
        return self.modules.name


@dataclass
class Guest:
    kernel: Kernel
    root: Path
    mounts: dict[Path, str]
    memory_mb: int
    kernel_options: str
    interactive: bool
    one_thread: bool = False


@dataclass
class Outcome:
    console: str
    timed_out: bool
    status: int | None = None
    taint: int = 0


@contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(TIED_TO_PARENT + command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def has_working_kvm() -> bool:
    # Some nested hosts offer /dev/kvm without the CPU flag, and guests hang there.
    return (platform.machine() == "x86_64" and os.access("/dev/kvm", os.R_OK | os.W_OK)
            and re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text()) is not None)


def clock_option() -> str:
    """An x86 guest has the host's TSC, and on a busy host it would measure the rate all wrong."""
    bogomips = re.search(r"^bogomips\s*: (\d+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"tsc_early_khz={int(bogomips[1]) * 500}" if bogomips else ""


def board_options(guest: Guest) -> list[str]:
    emulator = "-accel tcg,thread=single" if guest.one_thread else "-accel tcg"
    if guest.kernel.architecture == "arm64":
        board, serial = f"qemu-system-aarch64 -M virt -cpu cortex-a72 {emulator}", "ttyAMA0"
    else:
        processor = "host -accel kvm" if has_working_kvm() else f"qemu64,+rdrand {emulator}"
        board, serial = f"qemu-system-x86_64 -M q35 -cpu {processor}", "ttyS0"
    # A busy host stalls an emulated timer, which the kernel would take for broken hardware.
    options = f"console={serial} loglevel=5 panic=-1 oops=panic no_timer_check tsc=reliable"
    return [*board.split(), "-append", f"{options} {clock_option()} {guest.kernel_options}"]


def file_server(scratch: Path) -> list[str]:
    if os.geteuid() == 0:
        return [VIRTIOFSD]
    # virtiofsd insists on being root, but a user namespace satisfies it.
    preload = scratch / "unprivileged.so"
    if not preload.exists():
        source = Path(__file__).with_name("unprivileged.c")
        subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", preload], check=True)
    return ["unshare", "--map-root-user", "env", f"LD_PRELOAD={preload}", VIRTIOFSD]


def serve_folder(stack: ExitStack, folder: Path, mode: str, path: Path, log: IO[bytes]) -> None:
    """Starts a file server. Its socket listens before it does, so there is nothing to wait for."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        source = str(folder).replace(",", r"\,")
        caching = "always" if mode == "ro" else "auto"
        command = [*file_server(path.parent), f"--fd={listener.fileno()}",
                   "-o", f"source={source},sandbox=chroot,cache={caching}"]
        stack.enter_context(running(command, pass_fds=[listener.fileno()], stdout=log, stderr=log,
                                    stdin=subprocess.DEVNULL))


def share_options(stack: ExitStack, guest: Guest, scratch: Path, log: IO[bytes]) -> list[str]:
    shares = {"root": (guest.root, "ro")}
    shares |= {f"share{number}": mount for number, mount in enumerate(guest.mounts.items())}
    options = []
    for tag, (folder, mode) in shares.items():
        if not folder.is_dir():
            raise Failure(f"{folder} is not a folder")
        serve_folder(stack, folder, mode, scratch / tag, log)
        options += ["-chardev", f"socket,id={tag},path={scratch / tag}",
                    "-device", f"vhost-user-fs-pci,chardev={tag},tag={tag}"]
    return options


def port_options(name: str, path: str | Path) -> list[str]:
    return ["-chardev", f"file,id={name},path={path}",
            "-device", f"virtserialport,chardev={name},name={name}"]


def relay(stack: ExitStack, destination: IO[str]) -> int:
    """Returns a pipe to a stream. QEMU reopens its files, which not every stream allows."""
    process = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=destination)
    stack.enter_context(process)
    assert process.stdin
    return process.stdin.fileno()


def boot(guest: Guest, scratch: Path, timeout: float | None) -> Outcome:
    """Boots scratch/initramfs and waits for the guest to stop."""
    console, status, log_path = scratch / "console", scratch / "status", scratch / "log"
    timed_out = False
    with ExitStack() as stack:
        log = stack.enter_context(log_path.open("wb"))
        pipes = {"stdout": relay(stack, sys.stdout), "stderr": relay(stack, sys.stderr)}
        command = [
            *board_options(guest), "-nodefaults", "-display", "none", "-no-reboot", "-smp", "2",
            "-m", str(guest.memory_mb), "-machine", "memory-backend=ram",
            "-object", f"memory-backend-memfd,id=ram,size={guest.memory_mb}M,share=on",
            "-kernel", str(guest.kernel.image), "-initrd", str(scratch / "initramfs"),
            "-serial", f"file:{console}", "-device", "virtio-serial-pci",
            *port_options("status", status), *share_options(stack, guest, scratch, log),
        ]
        for name, pipe in pipes.items():
            command += port_options(name, f"/dev/fd/{pipe}")
        if guest.interactive:
            command += ["-chardev", "stdio,id=shell,signal=off",
                        "-device", "virtconsole,chardev=shell"]
        terminal = None if guest.interactive else subprocess.DEVNULL
        qemu = stack.enter_context(running(command, pass_fds=list(pipes.values()),
                                           stdin=terminal, stdout=terminal, stderr=log))
        try:
            if qemu.wait(timeout) != 0:
                raise Failure(f"QEMU failed:\n{log_path.read_text()}")
        except subprocess.TimeoutExpired:
            timed_out = True

    return Outcome(console.read_text(errors="replace"), timed_out,
                   *(int(word) for word in status.read_text().split()))
