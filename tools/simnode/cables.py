"""Each port's cable and far end, in the files where a capture keeps the kernel's answers.

A cable is the memory of a CMIS module with four lanes, which Ripstop parses as it does a real one.
Each rail has its own switches. The number that ends a node's name gives its place: with 32 nodes
on a switch, mlx5_4 of gpu001 to gpu032 goes to leaf1-rail4, and that of gpu033 to leaf2-rail4.
"""
from __future__ import annotations

import re
import struct
import zlib

from .layout import Adapter, Layout
from .tree import Tree

VENDOR, PART = "SIMOPTICS", "SIM-400G-DR4"
LANES = 4
CELSIUS, RECEIVED, SENT = 41.5, 1.2, 1.4  # light is in mW
PAGE = 128


def at(page: int, byte: int) -> int:
    """The standard numbers an upper page's bytes from 128."""
    return page * PAGE + byte


def put_name(image: bytearray, byte: int, name: str) -> None:
    if not (name.isascii() and name.isprintable() and len(name) <= 16):
        raise ValueError(f"expected at most 16 ASCII characters, saw {name!r}")
    image[byte:byte + 16] = name.ljust(16).encode()


def put_light(image: bytearray, offset: int, *milliwatts: float) -> None:
    if not all(0 <= value <= 6.5 for value in milliwatts):
        raise ValueError(f"expected 0 to 6.5 mW, saw {milliwatts[0]}")
    struct.pack_into(f">{len(milliwatts)}H", image, offset,
                     *(round(value * 10_000) for value in milliwatts))


def module(serial: str) -> bytes:
    image = bytearray(at(0x11, 2 * PAGE))
    image[0], image[88] = 0x19, LANES << 4 | LANES  # OSFP, and the lanes of its two sides
    struct.pack_into(">h", image, 14, round(CELSIUS * 256))
    for byte, name in ((129, VENDOR), (148, PART), (166, serial)):
        put_name(image, byte, name)
    image[at(1, 159)], image[at(1, 160)] = 0x01, 0x06  # it measures its heat and both lights
    # Thresholds come as high alarm, low alarm, high warning and low warning.
    struct.pack_into(">4h", image, at(2, 128), *(limit * 256 for limit in (80, -5, 70, 0)))
    for limits, lanes, value in ((176, 154, SENT), (192, 186, RECEIVED)):
        put_light(image, at(2, limits), 4, 0.1, 3, 0.25)
        put_light(image, at(0x11, lanes), *[value] * LANES)
    for page, first, checksum in ((0, 128, 222), (1, 130, 255), (2, 128, 255)):
        image[at(page, checksum)] = sum(image[at(page, first):at(page, checksum)]) % 256
    return bytes(image)


def serial_of(layout: Layout, adapter: Adapter) -> str:
    return f"SIMC{layout.host_id:08X}{adapter.index:04}"


def usual_far_end(layout: Layout, adapter: Adapter) -> tuple[str, int]:
    digits = re.search(r"[0-9]+$", layout.hostname.partition(".")[0])
    leaf, port = divmod(max(int(digits[0]) - 1, 0) if digits else 0, layout.per_switch)
    return f"leaf{leaf + 1}-rail{adapter.index}", port + 1


def far_end_text(layout: Layout, switch: str, port: int) -> str:
    chassis = b"\x02\x01" + zlib.crc32(switch.encode()).to_bytes(4, "big")
    if layout.roce:
        return f"{switch}\n{chassis.hex(':')}\nEthernet{port}"
    return f"{switch}\n0x{chassis.hex()}0000\n{port}"


def module_path(adapter: Adapter) -> str:
    return f"ripstop/net/{adapter.netdev}/eeprom"


def create(tree: Tree, layout: Layout, adapter: Adapter) -> None:
    tree.fill(f"ripstop/net/{adapter.netdev}", {"eeprom": module(serial_of(layout, adapter))})
    tree.fill(f"ripstop/infiniband/{adapter.name}",
              {"far_end_1": far_end_text(layout, *usual_far_end(layout, adapter))})


def cabled(layout: Layout, target: str) -> Adapter:
    if not layout.cables:
        raise ValueError("this fault needs a node with cables")
    return layout.adapter(target)


def replace(tree: Tree, layout: Layout, target: str, serial: str) -> None:
    adapter = cabled(layout, target)
    tree.write(module_path(adapter), module(serial or serial_of(layout, adapter)))


def dim(tree: Tree, layout: Layout, target: str, milliwatts: str) -> None:
    path = module_path(cabled(layout, target))
    image = bytearray(tree.read_bytes(path))
    put_light(image, at(0x11, 186), float(milliwatts))
    tree.write(path, bytes(image))


def move(tree: Tree, layout: Layout, target: str, place: str) -> None:
    adapter = cabled(layout, target)
    switch, port = usual_far_end(layout, adapter)
    if place:
        found = re.fullmatch(r"(?:([!-~]{1,63}):)?([0-9]{1,3})", place)
        if not found:
            raise ValueError(f"expected PORT or SWITCH:PORT, such as leaf2:7, saw {place!r}")
        switch, port = found[1] or switch, int(found[2])
    tree.write(f"ripstop/infiniband/{adapter.name}/far_end_1", far_end_text(layout, switch, port))
