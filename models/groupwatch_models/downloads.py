"""Fetches the makers' own files. Packages are only opened, never installed or run."""

import logging
import tarfile
import zipfile
from importlib.resources import files
from pathlib import Path

import msgspec


class Original(msgspec.Struct, frozen=True):
    """A file in a model repository or in a Python package."""

    title: str
    licence: str
    path: str
    sha256: str
    repository: str = ""
    revision: str = ""
    package: str = ""
    source_archive: bool = False

    @property
    def name(self) -> str:
        return Path(self.path).name


ORIGINALS = msgspec.json.decode(
    files("groupwatch_models").joinpath("manifests/originals.json").read_bytes(), type=dict[str, Original]
)


def download(original: Original, scratch: Path) -> bytes:
    if original.repository:
        from huggingface_hub import hf_hub_download

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would report each retry

        file = hf_hub_download(original.repository, original.path, revision=original.revision, local_dir=scratch)
        return Path(file).read_bytes()
    archive = _download_package(original, scratch)
    if original.source_archive:
        with tarfile.open(archive) as sources:
            member = sources.extractfile(next(member for member in sources if member.name == original.path))
            return member.read() if member else b""
    with zipfile.ZipFile(archive) as wheel:
        return wheel.read(original.path)


def _download_package(original: Original, scratch: Path) -> Path:
    from tqdm import tqdm
    from unearth import Link, PackageFinder, TargetPython

    one_wheel_for_all = TargetPython((3, 11), ["cp311"], "cp", ["manylinux_2_28_x86_64"])
    finder = PackageFinder(target_python=one_wheel_for_all, no_binary=[":all:"] if original.source_archive else [])
    package = finder.find_best_match(original.package).best
    if package is None:
        raise ConnectionError(f"the package index did not offer {original.package}")
    with tqdm(desc=original.name, unit="B", unit_scale=True, disable=None) as bar:

        def report(link: Link, completed: int, total: int | None) -> None:
            bar.total = total
            bar.update(completed - bar.n)

        return finder.download(package.link, scratch, download_reporter=report)
