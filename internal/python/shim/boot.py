"""Starts the shim. Brine passes this file to `python3 -c`, and serves the shim's other modules over the pipes."""

import sys

# Before any other import: root must never run a file from the folder that it happens to be in.
sys.path[:] = [folder for folder in sys.path if folder]

import json  # noqa: E402
import os  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from types import ModuleType  # noqa: E402


class ShimImporter:
    """Imports the shim's packages from Brine, ahead of any installed Salt or pyinfra."""

    def __init__(self) -> None:
        # The protocol moves to private descriptors, so that nothing the user's code reads or prints can touch it.
        self.incoming = os.fdopen(os.dup(0), "rb")
        self.outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def source(self, name: str) -> "list[object] | None":
        self.outgoing.write(json.dumps({"method": "source", "params": {"name": name}}).encode() + b"\n")
        self.outgoing.flush()
        found: list[object] | None = json.loads(self.incoming.readline())["result"]
        return found

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name.partition(".")[0] not in ("brine_shim", "salt", "pyinfra"):
            return None
        found = self.source(name)
        if found is None:
            raise ModuleNotFoundError(f"Brine does not provide the module {name!r}", name=name)
        return ModuleSpec(name, self, loader_state=found[0], is_package=bool(found[1]))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        exec(compile(module.__spec__.loader_state, f"<brine>/{module.__name__}", "exec"), module.__dict__)


def main() -> None:
    importer = ShimImporter()
    first_request = importer.incoming.readline()
    sys.meta_path.insert(0, importer)
    from brine_shim import rpc

    rpc.serve(importer, first_request)


main()
