"""The command line."""
import argparse
import sys

from .layout import FABRICS
from .node import ALL_FAULTS, Node


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="simnode", description="Write a GPU node's tree for --root, and break it by name.")
    commands = parser.add_subparsers(dest="command", required=True)

    create = commands.add_parser("create", help="write a healthy node into an empty folder")
    create.add_argument("dir")
    create.add_argument("--fabric", choices=FABRICS, default="roce")
    create.add_argument("--adapters", type=int, default=8)
    create.add_argument("--gpus", type=int, default=8)
    create.add_argument("--hostname", default="gpu001")
    create.add_argument("--small", action="store_true", help="ports only: no PCI and no GPUs")
    create.add_argument("--nvml", action="store_true",
                        help="also write DIR/nvml, for the stand-in for NVML")
    create.add_argument("--host", action="store_true",
                        help="give it mounts, and put those, memory and CPUs in its spec")
    create.add_argument("--no-cables", action="store_true", help="no modules and no far ends")
    create.add_argument("--per-switch", type=int, default=32, metavar="NODES",
                        help="how many nodes share each rail's switch, by their names' numbers")

    for name, text in (("inject", "break something"), ("repair", "undo a fault")):
        command = commands.add_parser(name, help=text)
        command.add_argument("dir")
        command.add_argument("fault", help="see 'list'")
        command.add_argument("target", nargs="?", default="")
        if name == "inject":
            command.add_argument("value", nargs="?")

    commands.add_parser("spec", help="print a spec that the healthy node fits").add_argument("dir")
    commands.add_parser("list", help="list the faults")
    return parser


def list_faults() -> None:
    print(f"{'FAULT':<17}{'TARGET':<10}{'FINDING':<21}EFFECT")
    for name, fault in ALL_FAULTS.items():
        default = f" (VALUE: {fault.value})" if fault.value else ""
        print(f"{name:<17}{fault.target or '-':<10}{fault.code or '-':<21}{fault.about}{default}")


def run(args: argparse.Namespace) -> None:
    if args.command == "create":
        Node.create(args.dir, fabric=args.fabric, adapters=args.adapters, gpus=args.gpus,
                    hostname=args.hostname, small=args.small, nvml=args.nvml, mounts=args.host,
                    cables=not args.no_cables, per_switch=args.per_switch)
    elif args.command == "inject":
        Node(args.dir).inject(args.fault, args.target, args.value)
    elif args.command == "repair":
        Node(args.dir).repair(args.fault, args.target)
    elif args.command == "spec":
        print(Node(args.dir).spec, end="")
    else:
        list_faults()


def main() -> int:
    try:
        run(make_parser().parse_args())
    except (OSError, ValueError) as error:
        print(f"simnode: {error}", file=sys.stderr)
        return 1
    return 0
