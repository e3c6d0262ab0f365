import sys
from types import SimpleNamespace

from brine_shim.operations import OperationMeta, deploy, operation
from brine_shim.project import Host, Inventory

from pyinfra.api.command import (
    FileDownloadCommand,
    FileUploadCommand,
    FunctionCommand,
    MaskString,
    QuoteString,
    RsyncCommand,
    StringCommand,
)
from pyinfra.api.exceptions import DeployError, InventoryError, OperationError, OperationTypeError, OperationValueError
from pyinfra.api.facts import FactBase, ShortFactBase

State = Config = SimpleNamespace

__all__ = [
    "Config", "DeployError", "FactBase", "FileDownloadCommand", "FileUploadCommand", "FunctionCommand", "Host", "Inventory",
    "InventoryError", "MaskString", "OperationError", "OperationMeta", "OperationTypeError", "OperationValueError", "QuoteString",
    "RsyncCommand", "ShortFactBase", "State", "StringCommand", "deploy", "operation",
]  # fmt: skip

# pyinfra also has these names in modules of their own.
for _module in ("config", "deploy", "host", "inventory", "operation", "state"):
    sys.modules[f"{__name__}.{_module}"] = sys.modules[__name__]
