"""Splits Redis commands among the nodes as the native plans say, and merges their replies."""

import codecs
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from .._anyring import router as native
from ._extras import needs_extra
from ._redis_values import RedisValues
from ._router import Failure, Held, Router

with needs_extra("redis"):
    import redis
    from redis.utils import str_if_bytes


class CrossNodeError(redis.RedisError):
    """A command or transaction needs more than one node, or has no key to choose one by."""

    __module__ = "anyring.clients.redis"


class UnknownCommandError(Exception):
    """A server must be asked about a command. The arguments are its name and its first argument."""


class Command(NamedTuple):
    args: tuple[Any, ...]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return str_if_bytes(self.args[0]).upper()


class _Plan(NamedTuple):
    """anyring.h documents these, as `anyring_plan`."""

    effect: int
    spread: int
    merge: int
    width: int
    keys: list[Any]
    block_time: float
    wait_position: int
    may_skip: bool
    is_plain_read: bool
    objection: str


class Planner:
    def __init__(self, encoder: Any, is_cache: bool, prefix: str) -> None:
        self.encoder, self._is_cache, self._prefix = encoder, is_cache, prefix.encode()
        self.plain_reads: set[Any] = set()
        """The commands met so far that read their first argument, and never block."""
        self._takes_text = not prefix and codecs.lookup(encoder.encoding).name == "utf-8"
        self._infos: dict[str, list[str | bytes]] = {}

    def encoded(self, arg: Any) -> bytes:
        return bytes(self.encoder.encode(arg))

    def stored(self, key: Any) -> str | bytes:
        if self._takes_text and type(key) is str and key.isascii():
            return key
        return self._prefix + bytes(self.encoder.encode(key))

    def plain_read(self, args: tuple[Any, ...]) -> tuple[str | bytes, tuple[Any, ...]]:
        """The stored key of one of `plain_reads`, and the arguments to send."""
        key = self.stored(args[1])
        return key, (args[0], key, *args[2:]) if self._prefix else args

    def plan(self, command: Command) -> tuple[Command, _Plan]:
        """The command to send, and its plan, with the stored keys in place of their positions."""
        words = [*command.name.split(), *command.args[1:]]
        try:
            plan = _Plan(*native.redis_plan(words, self._is_cache, self._infos.get(words[0], ())))
        except ValueError as error:
            raise redis.DataError(str(error)) from None
        if plan.spread == native.UNKNOWN:
            raise UnknownCommandError(words[0], self.encoded(words[1]))
        if plan.objection:
            raise CrossNodeError(f"{command.name} {plan.objection}")
        if plan.is_plain_read and len(words) == len(command.args):
            self.plain_reads.add(command.args[0])
        keys = [self.stored(words[at]) for at in plan.keys]
        if self._prefix:
            args = list(command.args)
            # A name may be several words, so count from the end.
            for at, key in zip(plan.keys, keys, strict=True):
                args[at - len(words)] = key
            command = command._replace(args=tuple(args))
        plan.keys[:] = keys
        return command, plan

    def in_slices(self, command: Command) -> Iterator[Command]:
        """A blocking pop as several that wait a second each. Any other command as it is."""
        left, at = 0.0, 0
        with suppress(UnknownCommandError):
            _, plan = self.plan(command)
            left, at = plan.block_time, plan.wait_position
        if not at or left <= 1:
            yield command
            return
        while left > 0:
            args = (*command.args[:at], f"{min(left, 1):g}", *command.args[at + 1 :])
            yield command._replace(args=args)
            left -= 1

    def learn(self, name: str, infos: list[Any]) -> None:
        """Takes the reply to COMMAND INFO."""
        if not infos[0]:
            raise redis.ResponseError(f"unknown command {name!r}")
        _, _, flags, *positions = infos[0][:6]
        self._infos[name] = [*map(str, positions), *flags]


class Share(NamedTuple):
    """What to send to one node."""

    commands: list[Command]
    block_time: float
    take: Callable[[list[Any]], None]
    """Takes a reply to each of them."""


class Batch:
    """Some commands as one call. Nothing is sent if some command's keys span nodes."""

    def __init__(
        self,
        router: Router[Any],
        planner: Planner,
        values: RedisValues | None,
        commands: Sequence[Command],
        atomic: bool,
        held: Held | None,
    ) -> None:
        if values:
            commands = [Command(values.pack(args), options) for args, options in commands]
        planned = [planner.plan(command) for command in commands]
        self._commands, self._plans = [each for each, _ in planned], [plan for _, plan in planned]
        self._values, self._atomic = values, atomic
        self._shares: list[list[tuple[list[int], Any]]] = [[] for _ in commands]
        # The number of each command's first part, and that of the part after the last.
        self._starts = [0]
        self.call = call = router.native.call(atomic)
        for plan in self._plans:
            count = 1
            if plan.spread == native.EVERYWHERE:
                count = len(servers := router.native.members())
                for server in servers:
                    call.add_for_server(plan.effect, server)
            elif plan.spread == native.TOGETHER:
                call.add(plan.effect, plan.keys)
            else:
                count = len(plan.keys)
                call.add_each(plan.effect, plan.keys)
            self._starts.append(self._starts[-1] + count)
            if plan.block_time:
                call.set_blocking()
        if held:
            # What was watched on one connection cannot be tried again on another.
            call.add_for_server(native.SIGNAL, held[0])

    def share(self, parts: Sequence[int]) -> Share:
        places: list[tuple[int, list[int]]] = []
        left = 0
        while left < len(parts) and (index := self._owner(parts[left])) < len(self._plans):
            right = bisect_left(parts, self._starts[index + 1], left)
            places.append((index, [part - self._starts[index] for part in parts[left:right]]))
            left = right

        def take(replies: list[Any]) -> None:
            for (index, at), reply in zip(places, replies, strict=True):
                self._shares[index].append((at, reply))

        commands = [self._command(index, at) for index, at in places]
        return Share(commands, sum(self._plans[index].block_time for index, _ in places), take)

    def replies(self, failures: Sequence[Failure]) -> list[Any]:
        """One for each command, in order. An error reply is among them."""
        for part, reason, error in failures:
            if reason == native.REASON_SPANS:
                what = self._commands[0].name if len(self._commands) == 1 else "the pipeline"
                raise CrossNodeError(f"{'the transaction' if self._atomic else what} {error}")
            if (index := self._owner(part)) == len(self._plans) or reason != native.REASON_DOWN:
                raise error
            if not (self._plans[index].may_skip and self._shares[index]):
                raise error
        replies = map(_merged, self._plans, self._shares)
        if self._values:
            replies = map(self._values.unpack, (each.args for each in self._commands), replies)
        return list(replies)

    def _owner(self, part: int) -> int:
        return bisect_right(self._starts, part) - 1

    def _command(self, index: int, parts: list[int]) -> Command:
        command, width = self._commands[index], self._plans[index].width
        if not width:
            return command
        words, offsets = command.args, range(1, 1 + width)
        args = [words[at * width + offset] for at in parts for offset in offsets]
        # redis-py's client-side cache files a reply under the option `keys`.
        keys = {"keys": args[::width]} if "keys" in command.options else {}
        return Command((command.args[0], *args), command.options | keys)


def _merged(plan: _Plan, shares: list[tuple[list[int], Any]]) -> Any:
    replies = [reply for _, reply in shares]
    if plan.spread == native.TOGETHER:
        return replies[-1]
    if errors := [reply for reply in replies if isinstance(reply, Exception)]:
        return errors[0]
    if plan.merge == native.MERGE_LAST:
        return replies[-1]
    if plan.merge == native.MERGE_SUM:
        return sum(replies)
    if plan.merge == native.MERGE_JOIN:
        return list(chain(*replies))
    if plan.merge == native.MERGE_ITEMS:
        items = dict(zip(chain(*(parts for parts, _ in shares)), chain(*replies), strict=True))
        return [items[at] for at in range(len(items))]
    return list(map(all, zip(*replies, strict=True)))
