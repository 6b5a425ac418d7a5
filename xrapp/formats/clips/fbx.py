"""FBX animations, which Blender converts to glTF for us."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from xrapp.errors import XrappError
from xrapp.formats.clips.gltf_clips import read_gltf_takes
from xrapp.rig.retargeting.take import Take

BLENDER_SECONDS = 600

# One line without double quotes, so that it can be pasted into any shell. The files follow `--`.
_SCRIPT = (
    "import bpy,sys; bpy.ops.wm.read_factory_settings(use_empty=True); "
    "bpy.ops.import_scene.fbx(filepath=sys.argv[-2]); "
    "bpy.ops.export_scene.gltf(filepath=sys.argv[-1],export_frame_range=False)"
)
_OPTIONS = ("--background", "--factory-startup", "--python-exit-code", "1", "--python-expr")


def find_blender() -> str | None:
    """Return the program that XRAPP_BLENDER names, or the one on the PATH or where its installer puts it."""
    if chosen := os.environ.get("XRAPP_BLENDER"):
        if found := shutil.which(chosen):
            return found
        raise XrappError(f"XRAPP_BLENDER is {chosen!r}, which is no program. Set it to Blender's own file.")
    installed = [Path("/Applications/Blender.app/Contents/MacOS/Blender")]
    if programs := os.environ.get("PROGRAMFILES"):
        installed += sorted(Path(programs).glob("Blender Foundation/Blender*/blender.exe"), reverse=True)
    return shutil.which("blender") or next((str(path) for path in installed if path.is_file()), None)


def conversion_command(path: Path) -> str:
    """Return the command that writes a GLB beside an FBX file."""
    whole = path.absolute()
    return f'blender {" ".join(_OPTIONS)} "{_SCRIPT}" -- "{whole}" "{whole.with_suffix(".glb")}"'


def read_fbx_takes(path: Path) -> list[Take]:
    blender = find_blender()
    if blender is None:
        raise XrappError(
            f"{path} is an FBX file, which needs Blender, and none was found. Install it, or name it in "
            f"XRAPP_BLENDER. Or run this where it is installed, and use the .glb:\n{conversion_command(path)}"
        )
    with tempfile.TemporaryDirectory(prefix="xrapp-") as folder:
        converted = Path(folder) / "converted.glb"
        command = [blender, *_OPTIONS, _SCRIPT, "--", str(path.absolute()), str(converted)]
        try:
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=BLENDER_SECONDS,
                check=False,
                env=_environment(blender),
            )
        except subprocess.TimeoutExpired:
            raise _failure(path, f"it took more than {BLENDER_SECONDS} s") from None
        except OSError as error:
            raise _failure(path, f"{blender} does not start: {error.strerror}") from None
        if result.returncode or not converted.is_file():
            lines = (result.stdout + b"\n" + result.stderr).decode(errors="replace").splitlines()
            errors = [
                line.strip() for line in lines if re.search(r"Error:(?!.*(script failed|Traceback))", line)
            ]
            raise _failure(path, errors[0][:300] if errors else f"it ended with status {result.returncode}")
        return read_gltf_takes(converted, path)


def _environment(blender: str) -> dict[str, str]:
    """A distribution's Blender takes the first Python on the path for its own, with that one's numpy."""
    folder = Path(shutil.which(blender) or blender).parent
    return os.environ | {"PATH": os.pathsep.join([str(folder), os.environ.get("PATH", os.defpath)])}


def _failure(path: Path, cause: str) -> XrappError:
    return XrappError(
        f"Blender could not convert {path}: {cause.rstrip('.')}. "
        f"Export it as binary FBX, GLB or BVH, or see what Blender says to:\n{conversion_command(path)}"
    )
