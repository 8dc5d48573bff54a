"""Reading what a newer version stored, so that nothing is dropped or erased.

An unknown field is set aside in `metadata.newer`, and `manifest` puts it back. An unknown enum value is read as a
cautious stand-in. If the rules decide by that value, the object is also marked read-only.
"""

import functools
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from runreceipt.model.base import Newer, Object, Shape
from runreceipt.model.unknown_fields import carry, differences

T = TypeVar("T", bound=Object)
S = TypeVar("S", bound=Shape)

# By the enum's name. An optional field with no stand-in is read as absent.
STAND_INS = {
    "Phase": "Unknown",
    "Trigger": "Schedule",
    "HoldMode": "BeforeStart",
    "EffectState": "InDoubt",
    "ReadState": "Unknown",
    "Mutation": "Unknown",
    "WindowCost": "None",
    "NextAction": "Escalate",
    "Work": "Queue",
    "Mode": "Warn",
    "ActionPhase": "Failed",
}
# An unknown value of these says that the object is in a state for which this version has no rules.
DECIDING = frozenset({"Phase", "Trigger", "HoldMode", "EffectState", "EffectKind", "Action"})

_NOT_CONTENT = ("apiVersion", "kind", "metadata")
_parts = msgspec.json.Decoder(dict[str, msgspec.Raw])
# The API server sorts a custom resource's fields too, so equal bytes show cheaply that nothing is unknown.
_sorted = msgspec.json.Encoder(order="sorted")
_type_info = functools.cache(inspect.type_info)


@functools.cache
def decoder(shape: type[Any]) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape)


def read(kind: type[T], data: bytes | msgspec.Raw) -> T:
    """For showing an object. A fault other than an unknown enum value still raises `msgspec.ValidationError`."""
    try:
        found: T = decoder(kind).decode(data)
    except msgspec.ValidationError:
        deciding: list[str] = []
        found = msgspec.convert(_known(_type_info(kind), msgspec.json.decode(data), "", deciding), kind)
        _set_aside(
            found, data, f"its {deciding[0]}, which only a newer version of runreceipt knows" if deciding else ""
        )
    return found


def read_whole(kind: type[T], data: bytes | msgspec.Raw) -> T:
    """For an object that may be written back."""
    found = read(kind, data)
    if found.metadata.newer is None and not all(
        name in _NOT_CONTENT or memoryview(part) == _sorted.encode(getattr(found, name, None))
        for name, part in _parts.decode(data).items()
    ):
        _set_aside(found, data, "")
    return found


def read_text(shape: type[S], text: str) -> S:
    """For JSON that is kept in an annotation."""
    try:
        found: S = decoder(shape).decode(text)
    except msgspec.ValidationError:
        found = msgspec.convert(_known(_type_info(shape), msgspec.json.decode(text), "", []), shape)
    return found


def rewrite_text(text: str, written: Shape) -> str:
    """The JSON that replaces `text`, with the fields that this version does not know."""
    try:
        whole = carry(msgspec.json.decode(text), _plain(read_text(type(written), text)), _plain(written))
    except (msgspec.DecodeError, RecursionError):
        whole = written
    return msgspec.json.encode(whole).decode()


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _set_aside(obj: Object, data: bytes | msgspec.Raw, read_only: str) -> None:
    content = {name: part for name, part in msgspec.json.decode(data).items() if name not in _NOT_CONTENT}
    stored, as_read = differences(content, _plain(obj))
    if stored:
        obj.metadata.newer = Newer(differences=msgspec.json.encode((stored, as_read)), read_only=read_only)


def _known(info: inspect.Type, value: Any, path: str, deciding: list[str]) -> Any:
    """`value` with each unknown enum value replaced. Those that decide are described in `deciding`."""
    match info:
        case inspect.Metadata(type=inner):
            return _known(inner, value, path, deciding)
        case inspect.UnionType(types=(inspect.EnumType(cls=enum), inspect.NoneType())):
            return value if value in [member.value for member in enum] else None
        case inspect.UnionType(types=(only, inspect.NoneType())):
            return _known(only, value, path, deciding)
        case inspect.StructType(fields=fields) if isinstance(value, dict):
            types = {field.encode_name: field.type for field in fields}
            return {
                name: _known(types[name], part, f"{path}.{name}", deciding)
                for name, part in value.items()
                if name in types
            }
        case inspect.VarTupleType(item_type=item) if isinstance(value, list):
            return [_known(item, part, path, deciding) for part in value]
        case inspect.EnumType(cls=enum) if isinstance(value, str) and value not in [member.value for member in enum]:
            if enum.__name__ in DECIDING:
                deciding.append(f"{path[1:]} is {value[:64]!r}")
            return STAND_INS.get(enum.__name__, next(iter(enum)).value)
    return value
