"""Ripstop's way into a pod's Python, whose image may have a PYTHONPATH that must not be replaced.

The webhook points PYTHONUSERBASE at Ripstop's folder, which has this file in the site-packages of
each Python version. The file gives the user's own site folder back, and then does what PYTHONPATH
would have done, for this process and its children.

Python also finds this file on PYTHONPATH, if the job has put a sitecustomize of its own ahead of
ours. It then does the work of ours, and leaves the user's site folder alone.
"""

import importlib
import os
import site
import sys


def run_hook(folder: str) -> None:
    path = os.path.join(folder, "sitecustomize.py")
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec"), {"__file__": path, "__name__": "ripstop_site"})


def restore_user_site() -> None:
    """The user's folder takes our place in sys.path, ahead of the system's packages."""
    ours = sys.path.index(os.path.dirname(__file__))
    after = sys.path[ours + 1:]
    del sys.path[ours:]
    site.USER_BASE = site.USER_SITE = None
    site.addusersitepackages({os.path.abspath(entry) for entry in sys.path + after})
    sys.path.extend(after)


FOLDER = os.path.dirname(__file__)
if not os.path.exists(os.path.join(FOLDER, "ripstop_torch.py")):
    FOLDER = os.environ.pop("PYTHONUSERBASE")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [FOLDER, os.environ.get("PYTHONPATH")]))
    restore_user_site()
run_hook(FOLDER)
OURS = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError as error:
    if error.name != __name__:
        raise
    sys.modules[__name__] = OURS
