"""Build the site: `python build.py --help` lists the commands."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    venv = Path(__file__).resolve().parent / ".venv"
    if find_spec("hanria") is None:
        if not venv.is_dir() or Path(sys.prefix) == venv:
            sys.exit("Run `make site` once first: it sets up .venv.")
        os.execv(venv / "bin/python", [str(venv / "bin/python"), *sys.argv])

    from factsite.cli.main import main

    sys.exit(main(program=shlex.join(["python", sys.argv[0]])))
