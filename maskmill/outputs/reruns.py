"""What a command does to a folder that holds an earlier output. The rule is the same for all of them.

| The folder holds | The command |
|---|---|
| Nothing, or unfinished work | Runs, and reuses the parts whose settings and input are unchanged |
| Its own finished output | Has nothing to do |
| Another output | Refuses, and says what differs |
| With `--overwrite` | Replaces the output, unless somebody has changed a file of it |
| With `--append` | Adds to the output, if that is whole and its settings and files are the same |
"""

from dataclasses import replace

from maskmill import __version__
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.origin import Origin, key_of
from maskmill.outputs.spec import Fingerprint, Index, OutputSpec


def _check_unchanged(folder: OutputFolder, index: Index) -> None:
    """Refuse to replace a file that has changed. One that is missing or empty has nothing to lose."""
    for name, file in index.files().items():
        path = folder.published(name)
        if not file.matches(path, folder.spec.checksum) and storage.exists(path) and storage.size(path):
            raise InputError(
                f"{path} has changed since maskmill wrote it, so --overwrite leaves it alone. Move or delete "
                "it, or choose another --output."
            )


def _check_whole(folder: OutputFolder, index: Index) -> None:
    """Refuse to keep an output with a lost or changed file. A known size spares reading the file."""
    for name, file in index.files().items():
        path = folder.published(name)
        quick = file if file.bytes is None else Fingerprint(file.bytes)
        if not quick.matches(path, folder.spec.checksum):
            damage = "has changed since maskmill wrote it" if storage.exists(path) else "is missing"
            raise InputError(
                f"{path} {damage}. Restore it. Or, to make everything again, see that it is gone, and run "
                f"with --overwrite{' in place of --append' if folder.appends else ''}."
            )


def _check_continues(folder: OutputFolder, old: Origin | None, new: Origin) -> None:
    """Refuse a command that is not the earlier one, or with --append, the earlier one on more files."""
    holds = f"{folder.path} already holds {folder.spec.noun}"
    if folder.appends:
        unrecorded = "it has no record of its input, as an earlier release or MakeRecords wrote it"
        if conflict := old.conflict(new, folder.spec.may_change_on_append) if old else unrecorded:
            raise InputError(
                f"{holds} that can't be appended to: {conflict}. To make everything again, use --overwrite "
                "in place of --append."
            )
    elif old is None or old.key != new.key:
        cure = "Choose another --output, or add --overwrite."
        if old and (conflict := old.conflict(new)):
            raise InputError(f"{holds}, and {conflict}. {cure}")
        if old and new.inputs.keys() - old.inputs.keys():
            cure += " To add only the new files, use --append."
        raise InputError(f"{holds}. {cure}")


def open_output(
    spec: OutputSpec, path: str, origin: Origin, overwrite: bool = False, append: bool = False
) -> tuple[OutputFolder, Index | None]:
    """Return the folder for a command, and the index of the earlier output if that stays. Changes nothing.

    The command has nothing to do if that index has its origin. The build id follows from the origin, so a
    rerun finds its own staged files, and writes the same index.
    """
    if append and overwrite:
        raise InputError("--append keeps the earlier output, and --overwrite replaces it. Leave one out.")
    folder = OutputFolder(spec, path, overwrite, append, key_of(__version__, origin.key))
    try:
        old = folder.index()
    except InputError as error:
        raise InputError(
            f"{error} Without that file, nothing in {path} is replaced: to start anew, delete the folder "
            "or choose another --output."
        ) from None
    if old and overwrite:
        _check_unchanged(folder, old)
        if old.build_id == folder.build_id:  # The job must be able to tell its index from the old one.
            folder = replace(folder, build_id=key_of(old.build_id))
    elif old:
        _check_continues(folder, old.origin, origin)
        _check_whole(folder, old)
        folder = replace(folder, appends=True)
    folder.check()
    return folder, None if overwrite else old
