"""Running a model's Python: importing it, naming its lines and reporting its exceptions."""

import contextlib
import importlib.util
import sys
import tomllib
import traceback
from collections.abc import Iterator
from functools import cache
from importlib.machinery import FileFinder, SourceFileLoader
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from pathlib import Path
from sys import _getframe
from types import CodeType, FrameType, ModuleType

from tallyproof.errors import InputError, TallyproofError
from tallyproof.model.model import ModelError
from tallyproof.resources import bundled
from tallyproof.table.origins import Origin, line_for

RELEASED_LINES = Path(__file__).with_name("released_lines.toml")
_BUILDER = str(Path(__file__).with_name("build.py"))  # calls the protocol
_PARENT = "_tallyproof_models"  # the package that stands for the folder above the protocol's
_PACKAGE = f"{_PARENT}._here"
_RESUMABLE = CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR  # so its caller may change


class Lines:
    """Names the lines of a model as "file.py:42", with no path of the machine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[int, ...], dict[int, str]] = {}  # by function and by its caller
        self._codes: list[CodeType] = []  # kept alive, as their ids are keys
        self._is_own = cache(lambda file: _is_own(Path(file), folder))
        self.latest: FrameType | None = None  # the call that asked last
        self._lines: dict[int, str] = {}  # of that call, by instruction

    def of_caller(self) -> str:
        """The line that called the function that asks. `origin_of` tells more of it."""
        frame = _getframe(2)
        if frame is not self.latest:
            code, outer = frame.f_code, self._caller_of(frame)
            key = (id(code),) if outer is None else (id(code), id(outer.f_code), outer.f_lasti)
            self._lines = self._known.get(key) or self._known.setdefault(key, {})
            self.latest = None if code.co_flags & _RESUMABLE else frame
        try:
            return self._lines[frame.f_lasti]
        except KeyError:
            return self._learn(frame)

    def _learn(self, frame: FrameType) -> str:
        outer = self._caller_of(frame)
        frames = [frame] if outer is None else [frame, outer]
        self._codes += [each.f_code for each in frames]
        origin = Origin(*(f"{self._name(each)}:{each.f_lineno}" for each in frames))
        released = _released_numbers(Path(frame.f_code.co_filename))
        number = released.get(frame.f_lineno, frame.f_lineno)
        line = self._lines[frame.f_lasti] = line_for(self._name(frame), number, origin)
        return line

    def _caller_of(self, helper: FrameType) -> FrameType | None:
        """The innermost frame around `helper` that is in another file, and the model's own."""
        inner, frame = helper.f_code.co_filename, helper.f_back
        while frame is not None and (file := frame.f_code.co_filename) != _BUILDER:
            if file != inner and self._is_own(file):
                return frame
            frame = frame.f_back
        return None

    def _name(self, frame: FrameType) -> str:
        file = Path(frame.f_code.co_filename)
        inside = self._folder in file.parents
        return file.relative_to(self._folder).as_posix() if inside else file.name


def _is_own(file: Path, folder: Path) -> bool:
    """Whether `file` is part of the model in `folder`, and not of a package installed there."""
    ours = Path(__file__).resolve().parents[1]
    return (
        folder in file.parents
        and (ours not in file.parents or ours in folder.parents)
        and "site-packages" not in file.relative_to(folder).parts
    )


@cache
def _released_numbers(file: Path) -> dict[int, int]:
    """The numbers that lines of the library and of the bundled models were released with."""
    for home, prefix in (Path(__file__).parent, "library/"), (bundled("models"), ""):
        if home in file.parents:
            name = prefix + file.relative_to(home).as_posix()
            released = tomllib.loads(RELEASED_LINES.read_text("utf-8")).get(name, {})
            lines = enumerate(map(str.strip, file.read_text("utf-8").split("\n")), 1)
            return {number: released[text].pop(0) for number, text in lines if released.get(text)}
    return {}


@contextlib.contextmanager
def running(file: Path, model: Path) -> Iterator[ModuleType]:
    """Import the protocol in `file` afresh, and turn what it raises into an InputError.

    Within the block it can import its siblings, by `import x` or `from . import x`.
    """
    if not file.is_file():
        raise InputError(f"{model}: protocol {file}: No such file")
    folder = file.resolve().parent
    before, search_path = set(sys.modules), sys.path[:]
    sys.path.append(str(folder))
    sys.path_importer_cache[str(folder)] = FileFinder(str(folder), (_FreshLoader, [".py"]))
    try:
        with contextlib.redirect_stdout(sys.stderr):  # standard output may be JSON
            yield _import(file.resolve())
    except TallyproofError:
        raise
    except ModelError as error:
        raise InputError(f"{model}: {error}") from None
    except (Exception, SystemExit) as error:
        raise InputError(_describe(error, file)) from None
    finally:
        sys.path_importer_cache.pop(str(folder), None)
        added = {folder, *(Path(it).resolve() for it in sys.path if it not in search_path)}
        libraries = {it for it in added - {folder} if it.name.endswith("-packages")}
        _forget(set(sys.modules) - before, added - libraries)
        sys.path[:] = search_path


def _forget(modules: set[str], folders: set[Path]) -> None:
    """Drop those that were found in `folders`, or the next model would get them for its own."""

    def is_own(top: str) -> bool:
        module = getattr(sys.modules[top], "__dict__", {})
        places = module.get("__path__") or filter(None, [module.get("__file__")])
        return any(Path(place).parent.resolve() in folders for place in places)

    own = {_PARENT, *(name for name in modules if "." not in name and is_own(name))}
    for name in modules:
        if name.partition(".")[0] in own:
            del sys.modules[name]


class _FreshLoader(SourceFileLoader):
    """Keeps no bytecode, which can outlive a quick edit and litters the model's folder."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


def _import(file: Path) -> ModuleType:
    for name, folder in (_PARENT, file.parent.parent), (_PACKAGE, file.parent):
        sys.modules[name] = package = ModuleType(name)
        package.__path__ = [str(folder)]
    loader = _FreshLoader(f"{_PACKAGE}.{file.stem.replace('.', '_')}", str(file))
    spec = importlib.util.spec_from_loader(loader.name, loader, is_package=False)
    assert spec is not None
    sys.modules[loader.name] = module = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def _describe(error: BaseException, protocol: Path) -> str:
    """The error, at the innermost line that is the model's own."""
    folder = protocol.resolve().parent
    places = [(Path(f.filename), f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    cause = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
        cause = error.msg
    own = [
        f"{protocol.parent / file.relative_to(folder)}:{line}"
        for file, line in places
        if _is_own(file, folder)
    ]
    place = own[-1] if own else protocol
    return f"{place}: {type(error).__name__}{': ' if cause else ''}{cause}"
