"""What PHP has and Python lacks, as inert records. The native module makes and reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from reprlib import recursive_repr
from typing import Any

_PUBLIC_MODULE = "anyring.clients.values"


class UnreadableValueError(ValueError):
    """A stored value is corrupt, too large, or in a format that the client was not set to read."""

    __module__ = _PUBLIC_MODULE


class _WithReferences:
    """Remembers which of a container's places PHP had as references, to write them back so."""

    # By key, the value that was read, in a tuple that all places of one reference share.
    _references: dict[object, tuple[object]] | None = None

    def _note_reference(self, key: object, cell: tuple[object]) -> None:
        if self._references is None:
            self._references = {}
        self._references[key] = cell


class ListWithReferences(_WithReferences, list[Any]):
    pass


class DictWithReferences(_WithReferences, dict[Any, Any]):
    pass


class Members(_WithReferences, dict[str, Any]):
    r"""An object's members under their stored names: `id`, `\0*\0id` or `\0Class\0id`.

    The plain name finds a protected or private member too.
    """

    def _stored(self, name: Any) -> Any:
        if super().__contains__(name):
            return name
        if isinstance(name, int):
            return str(name)
        # PHP lists a parent's members first, and a class's own hides them.
        ending = f"\0{name}"
        hidden = (stored for stored in reversed(self) if stored[:1] == "\0")
        return next((stored for stored in hidden if stored.endswith(ending)), name)

    def __missing__(self, name: Any) -> Any:
        if name not in self:
            raise KeyError(name)
        return self[self._stored(name)]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._stored(name))

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(self._stored(name), value)

    def __delitem__(self, name: str) -> None:
        super().__delitem__(self._stored(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(self._stored(name), default)

    def pop(self, name: str, /, *default: Any) -> Any:
        return super().pop(self._stored(name), *default)

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        return super().setdefault(self._stored(name), default)

    def update(self, *others: Any, **named: Any) -> None:
        for name, value in dict(*others, **named).items():
            self[name] = value

    def __ior__(self, other: Any) -> "Members":  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> Any:
        # The default would set each item, and so merge a public member into a private namesake.
        return Members, (), (dict(self), vars(self))

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
        super().update(state[0])
        vars(self).update(state[1])


class PhpObject:
    """An object of a PHP class. `user.name` and `user["name"]` stand for `user.members["name"]`."""

    __module__ = _PUBLIC_MODULE
    __slots__ = ("_form", "class_name", "members")
    __match_args__ = ("class_name", "members")
    __iter__ = None

    class_name: str
    members: Members
    _form: int

    def __init__(self, class_name: str, members: Mapping[str, Any] = {}, _form: int = 0) -> None:
        _set(self, "class_name", class_name)
        _set(self, "members", members if type(members) is Members else _members(members))
        _set(self, "_form", _form)

    def __getitem__(self, name: str) -> Any:
        return self.members[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self.members[name] = value

    def __delitem__(self, name: str) -> None:
        del self.members[name]

    def __contains__(self, name: object) -> bool:
        return name in self.members

    def __getattr__(self, name: str) -> Any:
        # Stored data must not answer for Python's own protocols.
        if name in self.__slots__ or name.startswith("__") or name not in self.members:
            raise AttributeError(f"the PHP object has no member {name!r}")
        return self.members[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.__slots__:
            self.members[name] = value
        elif name == "members" and type(value) is not Members:
            _set(self, name, _members(value))
        else:
            _set(self, name, value)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PhpObject):
            return NotImplemented
        return (self.class_name, self.members) == (other.class_name, other.members)

    @recursive_repr()
    def __repr__(self) -> str:
        return f"PhpObject({self.class_name!r}, {self.members!r})"


_set = object.__setattr__


def _members(given: Mapping[Any, Any]) -> Members:
    return Members({name if isinstance(name, str) else _name(name): given[name] for name in given})


def _name(name: object) -> str:
    if type(name) is not int:
        raise TypeError(f"a member's name must be a str or an int, not {name!r}")
    return str(name)


@dataclass(frozen=True)
class PhpEnum:
    """A case of a PHP enum. PHP does not store its backing value."""

    __module__ = _PUBLIC_MODULE
    _form = 0

    class_name: str
    case: str


@dataclass
class PhpCustom:
    """An object that is `Serializable`, with the string that its class made of it."""

    __module__ = _PUBLIC_MODULE

    class_name: str
    data: str | bytes
    _form: int = field(default=0, repr=False, compare=False)
