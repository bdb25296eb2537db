"""Package the skill for download: its program files and the zip archives."""

import io
import json
import stat
import zipfile
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from hanria import skill
from hanria.skill.cli import scripts
from hanria.skill.constants import MIN_PYTHON_VERSION

SCRIPTS = {
    "check_action.py": "Check an action against a mandate.",
    "record.py": "Append a decision to the log, or verify the log.",
    "detect_runtime.py": "Look for a runtime's socket on this machine.",
    "hanria.py": "The operator's commands. Try --help.",
}
_DISCOVERY_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_DISCOVERY_DIRECTORY = ".well-known/agent-skills"
_ZIP_EPOCH = (1980, 1, 1, 0, 0, 0)

# An uncaught exception would exit 1, which means deny to an agent but lets a host run the tool.
_LAUNCHER_TEMPLATE = '''\
#!/usr/bin/env python3
"""{description} The code is in hanria_skill/."""

import gc
import os
import sys

gc.set_threshold(50_000)  # Garbage collection would take a tenth of this short run.
SCRIPTS_DIRECTORY = os.path.dirname(os.path.realpath(__file__))
sys.path.insert(0, SCRIPTS_DIRECTORY)
try:
    from hanria_skill.cli.scripts import run_script

    templates = os.path.join(SCRIPTS_DIRECTORY, "..", "assets", "templates")
    exit_code = run_script("{script}", sys.argv[1:], templates=templates)
except Exception:
{fallback}
try:
    sys.stdout.flush()
except Exception:
    sys.exit(exit_code)  # A normal exit reports the flush error.
os._exit(exit_code)  # All files are closed, so skip the interpreter's slow shutdown.
'''


def collect_program_files() -> dict[str, bytes]:
    """Return the launchers and the `hanria_skill` package, by path in the skill's directory."""
    files = {f"scripts/{script}": _build_launcher(script).encode() for script in SCRIPTS}
    package = Path(skill.__file__).parent
    for file in sorted([*package.rglob("*.py"), *package.rglob("*.json")]):
        files[f"scripts/hanria_skill/{file.relative_to(package).as_posix()}"] = file.read_bytes()
    return files


def _build_launcher(script: str) -> str:
    """Return the source of `script`, which handles a failed import itself."""
    requirement = f"all of its files, and Python {MIN_PYTHON_VERSION} or later"
    reason = f"The skill could not run. It needs {requirement}."
    if script == "hanria.py":
        statements = [
            f"print({reason!r}, file=sys.stderr)",
            'exit_code = 2 if "hook" in sys.argv[1:2] else 3',
        ]
    else:
        output, exit_code = scripts.build_failure_output(script, reason)
        statements = [f"print({json.dumps(output)!r})", f"exit_code = {exit_code}"]
    fallback = "\n".join(f"    {statement}" for statement in statements)
    return _LAUNCHER_TEMPLATE.format(description=SCRIPTS[script], script=script, fallback=fallback)


def build_archives(files: Mapping[str, bytes], *, name: str, description: str) -> dict[str, bytes]:
    """Return the downloads by output path.

    The manual download has one top-level directory. Installers need SKILL.md at the root.
    """
    nested_archive = _create_zip({f"{name}/{path}": content for path, content in files.items()})
    flat_archive, file_name = _create_zip(files), f"{name}-skill.zip"
    index_entry = {
        "name": name,
        "type": "archive",
        "description": description,
        "url": f"{name}.zip",
        "digest": f"sha256:{sha256(flat_archive).hexdigest()}",
    }
    index = json.dumps({"$schema": _DISCOVERY_SCHEMA, "skills": [index_entry]}, indent=2) + "\n"
    checksum_line = f"{sha256(nested_archive).hexdigest()}  {file_name}\n"
    return {
        f"skill/{file_name}": nested_archive,
        f"skill/{file_name}.sha256": checksum_line.encode(),
        f"{_DISCOVERY_DIRECTORY}/{name}.zip": flat_archive,
        f"{_DISCOVERY_DIRECTORY}/index.json": index.encode(),
    }


def _create_zip(files: Mapping[str, bytes]) -> bytes:
    """Return an uncompressed archive, since compressed bytes differ between zlib builds."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in sorted(files.items()):
            member = zipfile.ZipInfo(path, _ZIP_EPOCH)
            member.create_system = 3  # Unix, on every build platform.
            mode = 0o755 if content.startswith(b"#!") else 0o644
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content)
    return buffer.getvalue()
