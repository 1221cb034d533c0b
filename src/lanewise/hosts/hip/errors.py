"""How a call fails. Errors go by their names in the headers."""

import re

_WORDS = {
    "hipSuccess": "no error",
    "hipErrorInvalidValue": "invalid argument",
    "hipErrorNotInitialized": "initialization error",
    "hipErrorInvalidConfiguration": "invalid configuration argument",
    "hipErrorInvalidPitchValue": "invalid pitch argument",
    "hipErrorInvalidSymbol": "invalid device symbol",
    "hipErrorInvalidMemcpyDirection": "invalid copy direction for memcpy",
    "hipErrorInvalidDevice": "invalid device ordinal",
    "hipErrorInvalidImage": "device kernel image is invalid",
    "hipErrorNoBinaryForGpu": "no kernel image is available for execution on the device",
    "hipErrorInvalidHandle": "invalid resource handle",
    "hipErrorNotFound": "named symbol not found",
    "hipErrorNotReady": "device not ready",
    "hipErrorIllegalAddress": "an illegal memory access was encountered",
    "hipErrorLaunchOutOfResources": "too many resources requested for launch",
    "hipErrorAssert": "device-side assert triggered",
    "hipErrorLaunchFailure": "unspecified launch failure",
    "hipErrorNotSupported": "operation not supported",
    "hipErrorUnknown": "unknown error",
}
"""The texts that people search for. Any other error is its name, spelt out."""


class HipError(Exception):
    def __init__(self, name: str, reason: str, excused: bool = False) -> None:
        """It is excused if correct programs meet it too, or if its cause has been reported."""
        super().__init__(f"{name}: {reason}.")
        self.name, self.reason, self.excused = name, reason, excused


def in_hiprtcs_words(error: HipError) -> HipError:
    """It has numbers of its own, also for what goes wrong in any call."""
    names = {"hipErrorInvalidValue": "INVALID_INPUT", "hipErrorOutOfMemory": "OUT_OF_MEMORY"}
    name = f"HIPRTC_ERROR_{names.get(error.name, 'INTERNAL_ERROR')}"
    return error if error.name.startswith("HIPRTC") else HipError(name, error.reason, error.excused)


def invalid(reason: str, excused: bool = False) -> HipError:
    return HipError("hipErrorInvalidValue", reason, excused)


def require(condition: object, reason: str, name: str = "hipErrorInvalidValue") -> None:
    if not condition:
        raise HipError(name, reason)


def require_flags(flags: int, known: int) -> None:
    require(not flags & ~known, f"{flags:#x} are not flags of this call")


def require_device(device: int) -> None:
    require(device == 0, f"there is one device, number 0, and no device {device}", "hipErrorInvalidDevice")


def description(name: str) -> str:
    return _WORDS.get(name) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("hipError")).lower()
