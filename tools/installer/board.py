"""Changes to the board's own system: the relay's port, libusb, swap and the memory cgroup."""

import ctypes.util
import os
import subprocess
from pathlib import Path

from . import paths
from .system import Refused, run, write


def port_rule(properties: dict[str, str]) -> str:
    """For one port, from what udev knows of it. A CH340 has no serial number, so its socket counts."""
    if properties.get("SUBSYSTEM") != "tty":
        raise Refused("--port must name a serial port.")
    if properties.get("ID_BUS") == "usb":
        match = f'ENV{{ID_PATH}}=="{properties["ID_PATH"]}"'
    else:
        match = f'KERNEL=="{Path(properties["DEVNAME"]).name}"'
    return (
        f'ACTION!="remove", SUBSYSTEM=="tty", {match}, SYMLINK+="facelatch-relay", '
        'OWNER="facelatch", GROUP="root", MODE="0600", ENV{ID_MM_DEVICE_IGNORE}="1"\n'
    )


def add_libusb(files: list[Path]) -> None:
    """pyrealsense2 does not load without it, and a small system may lack it."""
    packages = [paths.BUNDLE / name for name in files if name.match("libusb/*.deb")]
    if packages and not ctypes.util.find_library("usb-1.0"):
        run("dpkg", "--install", *packages)


def turn_swap_off() -> str | None:
    """Now and at each boot. Returns what is left for the technician to do."""
    # The target starts what fstab, zram-generator and rpi-swap set up. Raspberry Pi OS 12 has the service.
    run("systemctl", "mask", "--quiet", "swap.target", "dphys-swapfile.service")
    if subprocess.run(["swapoff", "--all"]).returncode:
        return "REBOOT THE BOARD to turn swap off. Until then, faces can reach the card."
    return None


def turn_memory_cgroup_on() -> str | None:
    """From the next boot. Returns what is left for the technician to do."""
    if paths.CONTROLLERS.exists() and "memory" in paths.CONTROLLERS.read_text().split():
        return None
    if not paths.PI_COMMAND_LINE.exists():
        return "NO LIMIT ON MEMORY HOLDS until the kernel is booted with cgroup v2 and its memory controller."
    before = paths.PI_COMMAND_LINE.read_bytes()
    line, end, rest = before.partition(b"\n")  # the firmware reads only the first line
    # It goes last, since the last word on the matter wins, and the firmware puts its own first.
    words = [word for word in line.split(b" ") if word.strip() != b"cgroup_enable=memory"]
    after = b" ".join(words).rstrip() + b" cgroup_enable=memory" + end + rest
    if after != before:
        write(paths.PI_COMMAND_LINE.with_suffix(".before-facelatch"), before)
        write(paths.PI_COMMAND_LINE, after)
        os.sync()
    return (
        f"REBOOT THE BOARD. {paths.PI_COMMAND_LINE} then turns on the memory cgroup, which the limits need."
    )
