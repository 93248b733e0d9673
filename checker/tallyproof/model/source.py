"""Running a model's Python: importing it, naming its lines and reporting its exceptions."""

import contextlib
import importlib.util
import sys
import tomllib
import traceback
from collections.abc import Iterator
from functools import cache
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from tallyproof.errors import InputError, TallyproofError
from tallyproof.model.model import ModelError
from tallyproof.resources import bundled

RELEASED_LINES = Path(__file__).with_name("released_lines.toml")
_PARENT = "_tallyproof_models"  # the package that stands for the folder above the protocol's
_PACKAGE = f"{_PARENT}._here"


class Lines:
    """Names the lines of a model as "file.py:42", with no path of the machine."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[tuple[int, int], str] = {}
        self._codes: list[CodeType] = []  # kept alive, as their ids are keys

    def of_caller(self) -> str:
        """The line that called the function that asks."""
        frame = sys._getframe(2)
        key = id(frame.f_code), frame.f_lasti
        line = self._known.get(key)
        if line is None:
            self._codes.append(frame.f_code)
            file = Path(frame.f_code.co_filename)
            name = file.relative_to(self._folder) if self._folder in file.parents else file.name
            number = _released_numbers(file).get(frame.f_lineno, frame.f_lineno)
            line = self._known[key] = sys.intern(f"{Path(name).as_posix()}:{number}")
        return line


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
    before = set(sys.modules)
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
        sys.path.remove(str(folder))
        for name in set(sys.modules) - before:
            top = name.partition(".")[0]
            origin = Path(getattr(sys.modules[name], "__file__", None) or "")
            sibling = origin == folder / f"{top}.py" or folder / top in origin.parents
            if top == _PARENT or (sibling and top not in before):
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
    ours = Path(__file__).resolve().parents[1]
    own = [
        f"{protocol.parent / file.relative_to(folder)}:{line}"
        for file, line in places
        if folder in file.parents
        and ours not in file.parents
        and "site-packages" not in file.relative_to(folder).parts
    ]
    place = own[-1] if own else protocol
    return f"{place}: {type(error).__name__}{': ' if cause else ''}{cause}"
