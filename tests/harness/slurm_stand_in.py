"""Scripts in place of Slurm's commands, for tests that only need to see a drain."""
from harness import script


class Slurm:
    """Stands in for sinfo and scontrol, in a cluster of the node n1 and 99 idle ones."""

    def __init__(self, folder):
        self.bin, self.row = folder, folder / "row"
        self.row.write_text("Unknown|idle|n1|none\n")
        script(folder / "sinfo", f"""cat {self.row}
            case "$*" in *--nodes*) ;; *) echo 'Unknown|idle|n[2-100]|none' ;; esac""")
        script(folder / "scontrol", f"""[ "$1" = update ] || exit 0
            unset LD_PRELOAD # a shim that is built with ThreadSanitizer crashes these tools
            row='Unknown|idle|n1|none'
            [ "$3" = State=DRAIN ] && row="$(date +%s)|idle+drain|n1|${{4#Reason=}}"
            echo "$row" >{self.row}.new && mv {self.row}.new {self.row}""")

    def config(self, **slurm):
        return {"slurm": {"bin": str(self.bin), "node": "n1", **slurm},
                "enforce": {"hold_down": "0s"}}

    def reason(self):
        """Why n1 is drained, or None."""
        _, state, _, reason = self.row.read_text().strip().split("|")
        return reason if "drain" in state else None
