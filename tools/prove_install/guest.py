"""A Debian board in qemu: a root shell on one serial port, a relay board on another, and one for USB."""

import shlex
import shutil
import socket
import subprocess
from pathlib import Path

RELAY_PORT = "/dev/ttyS1"
# Not the cloud kernel, which has no USB.
_PACKAGES = "systemd,systemd-sysv,udev,dbus,python3,kmod,linux-image-amd64,mosquitto,mosquitto-clients"
_FSTAB = "/dev/vda / ext4 defaults 0 0\n/dev/vdb /mnt ext4 ro,noexec 0 0\n/dev/vdc none swap sw 0 0\n"
_KERNEL_OPTIONS = (
    "root=/dev/vda rw quiet console=ttyS0 mitigations=off "
    "systemd.wants=proof-shell.service systemd.setenv=NUMBA_CPU_NAME=generic"
)
_KVM = ("-accel", "kvm", "-smp", "2")
# One core, whose clock counts a nanosecond for each instruction. A busy host then trips no watchdog.
_EMULATION = ("-accel", "tcg", "-icount", "shift=0")
_END = "@@status "
_SHELL_UNIT = f"""\
[Service]
ExecStart=/bin/sh -c 'stty raw -echo; echo {_END}0; cat | sh'
StandardInput=tty
TTYPath=/dev/ttyS2
"""


class Failed(Exception):
    pass


def make_disk(folder: Path, disk: Path) -> None:
    disk.unlink(missing_ok=True)
    subprocess.run(["mkfs.ext4", "-q", "-d", folder, disk, "6G"], check=True)


class Guest:
    """It starts from a new disk. `stick` is mounted read-only at /mnt."""

    def __init__(self, work: Path, stick: Path, relay: Path, usb_relay: Path, kvm: bool) -> None:
        root = work / "debian"
        if not root.exists():
            draft = work / "debian.part"
            shutil.rmtree(draft, ignore_errors=True)
            subprocess.run(
                ["debootstrap", "--variant=minbase", f"--include={_PACKAGES}", "bookworm", draft], check=True
            )
            draft.rename(root)
        (root / "etc/systemd/system/proof-shell.service").write_text(_SHELL_UNIT)
        (root / "etc/fstab").write_text(_FSTAB)
        make_disk(root, work / "root.img")
        make_disk(stick, work / "stick.img")
        (work / "swap.img").write_bytes(bytes(16 << 20))
        subprocess.run(["mkswap", "-q", work / "swap.img"], check=True)
        self._monitor = usb_relay.with_name("monitor")
        command = ["qemu-system-x86_64", *(_KVM if kvm else _EMULATION), "-cpu", "Nehalem", "-m", "3G"]
        command += ["-nic", "none", "-display", "none", "-monitor", f"unix:{self._monitor},server,nowait"]
        command += ["-kernel", f"{max(root.glob('boot/vmlinuz-*'))}"]
        command += ["-initrd", f"{max(root.glob('boot/initrd.img-*'))}"]
        for disk in ("root", "stick", "swap"):
            command += ["-drive", f"file={work}/{disk}.img,format=raw,if=virtio,cache=unsafe"]
        for port in (f"file:{work}/console.log", str(relay.resolve()), "stdio"):
            command += ["-serial", port]
        command += ["-device", "qemu-xhci", "-chardev", f"serial,id=usb,path={usb_relay.resolve()}"]
        self._command = command
        self._transcript = (work / "transcript.log").open("w", buffering=1)
        self._power_on("cgroup_disable=memory")  # as a Raspberry Pi does, until its cmdline.txt is changed

    def run(self, script: str, status: int = 0, timeout_s: int = 1800) -> str:
        """What it printed. Raises `Failed` unless it ends with `status`."""
        self._send(f"timeout {timeout_s} sh -ec {shlex.quote(script)} </dev/null 2>&1; echo {_END}$?")
        ended, said = self._answer()
        if ended != status:
            raise Failed(f"`{script}` ended with {ended}, not {status}:\n{said}")
        return said

    def reboot(self) -> None:
        self._send("systemctl poweroff")
        self._qemu.communicate()
        self._power_on()

    def cut_power(self) -> None:
        """What the guest had not yet written to its disk is lost. It then boots again."""
        self._qemu.kill()
        self._qemu.communicate()
        self._power_on()

    def plug_in_usb(self) -> None:
        """Always into the same socket, by which the installer's --port knows it."""
        self._tell_qemu("device_add usb-serial,id=relay,port=1,chardev=usb,always-plugged=on")
        self.wait_for("test -c /dev/ttyUSB0 && udevadm settle")

    def unplug_usb(self) -> None:
        self._tell_qemu("device_del relay")
        self.wait_for("test ! -e /dev/ttyUSB0")

    def wait_for(self, script: str) -> None:
        self.run(f"until {script}; do sleep 2; done", timeout_s=600)

    def uptime_s(self) -> float:
        return float(self.run("cat /proc/uptime").split()[0])

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.wait()
        self._transcript.close()

    def _power_on(self, options: str = "") -> None:
        self._qemu: subprocess.Popen[str] = subprocess.Popen(
            [*self._command, "-append", f"{_KERNEL_OPTIONS} {options}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
            bufsize=1,
        )
        self._answer()

    def _tell_qemu(self, line: str) -> None:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self._monitor))
            monitor.sendall(f"{line}\n".encode())
            monitor.shutdown(socket.SHUT_WR)
            while monitor.recv(4096):
                pass

    def _send(self, line: str) -> None:
        print(f"$ {line}", file=self._transcript)
        print(line, file=self._qemu.stdin)

    def _answer(self) -> tuple[int, str]:
        said = ""
        for line in self._qemu.stdout or ():
            self._transcript.write(line)
            before, end, status = line.partition(_END)
            said += before
            if end:
                return int(status), said.strip()
        raise Failed("qemu has ended")
