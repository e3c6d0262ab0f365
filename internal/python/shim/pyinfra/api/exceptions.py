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


class NoHostError(PyinfraError, KeyError):
    __str__ = PyinfraError.__str__


class NoGroupError(PyinfraError, KeyError):
    __str__ = PyinfraError.__str__


class ConnectError(PyinfraError):
    pass


class FactTypeError(FactError, TypeError):
    pass


class FactValueError(FactError, ValueError):
    pass
