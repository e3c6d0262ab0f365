from brine_shim.rpc import PlainError


class SaltException(PlainError):
    def __init__(self, message: object = "", info: object = None) -> None:
        super().__init__(f"{message} Additional info follows:\n\n{info}" if info else message)
        self.message = self.strerror = self.error = str(message)
        self.info = info


class CommandExecutionError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltClientError(SaltException):
    pass


class SaltConfigurationError(SaltException):
    pass


class SaltCloudConfigError(SaltException):
    pass


class SaltRunnerError(SaltException):
    pass


class MinionError(SaltException):
    pass


class PkgParseError(SaltException):
    pass


class TimeoutError(SaltException):
    pass


class NotImplemented(SaltException):
    pass


class SaltInvocationError(SaltException, TypeError):
    pass


class ArgumentValueError(CommandExecutionError):
    pass


class AuthenticationError(SaltException):
    pass


class AuthorizationError(SaltException):
    pass


class FileLockError(SaltException):
    pass


class LoaderError(SaltException):
    pass


class SaltCacheError(SaltException):
    pass


class SaltClientTimeout(SaltException):
    pass


class SaltCloudException(SaltException):
    pass


class SaltMasterError(SaltException):
    pass


class SaltReqTimeoutError(SaltException):
    pass


class TemplateError(SaltException):
    pass


class TimedProcTimeoutError(SaltException):
    pass


class CheckError(CommandExecutionError):
    pass


class InvalidConfigError(CommandExecutionError):
    pass


class InvalidEntityError(CommandExecutionError):
    pass
