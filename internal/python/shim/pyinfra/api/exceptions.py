from brine_shim.rpc import PlainError


class PyinfraError(PlainError):
    pass


class DeployError(PyinfraError):
    pass


class InventoryError(PyinfraError):
    pass


class FactError(PyinfraError):
    pass


class OperationError(PyinfraError):
    pass


class OperationTypeError(OperationError, TypeError):
    pass


class OperationValueError(OperationError, ValueError):
    pass
