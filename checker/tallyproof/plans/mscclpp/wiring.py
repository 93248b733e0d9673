"""The channels and buffers that a plan's numbers stand for."""

from collections.abc import Sequence, Sized
from typing import NamedTuple, TypeVar

from tallyproof.plans.launch import Counter
from tallyproof.plans.mscclpp.document import Block, ChannelType, Document, Gpu, RemoteBuffer
from tallyproof.plans.plan import Unmodelled, refusal

T = TypeVar("T")
MAX_CHANNELS = 16  # of a type, in a block; and as many remote buffers


class Channel(NamedTuple):
    number: int  # among its GPU's of that type
    inbound: Counter
    outbound: Counter


class Switch(NamedTuple):
    line: int
    buffer: str
    ranks: tuple[int, ...]


class BlockWiring(NamedTuple):
    channels: dict[ChannelType, list[Channel]]
    switches: list[Switch]
    buffers: dict[ChannelType, list[RemoteBuffer]]


def pick(items: Sequence[T], index: int, what: str, line: int) -> T:
    if index >= len(items):
        raise refusal(line, f"{what} {index} is out of range: there are {len(items)}")
    return items[index]


class Wiring:
    def __init__(self, document: Document) -> None:
        self.gpus = document.gpus
        for number, gpu in enumerate(self.gpus):
            nodes: list[tuple[int, Gpu | Block]] = [(number, gpu), *enumerate(gpu.threadblocks)]
            for place, node in nodes:
                if node.id != place:
                    raise refusal(node.line, f"id is {node.id}, and its place in the list {place}")
        self._peers = {
            (gpu.id, type_): self._read_peers(gpu, type_)
            for gpu in self.gpus
            for type_ in ("memory", "port")
        }
        self._switches = [self._read_switches(gpu) for gpu in self.gpus]
        for rank, switches in enumerate(self._switches):
            for switch in switches:
                self._check_group(rank, switch)

    def of_block(self, gpu: Gpu, block: Block) -> BlockWiring:
        wiring = BlockWiring({"memory": [], "port": []}, [], {"memory": [], "port": []})
        for entry in block.channels:
            for number in entry.channel_ids:
                if entry.channel_type == "switch":
                    switches = self._switches[gpu.id]
                    wiring.switches.append(pick(switches, number, "switch channel", entry.line))
                elif entry.channel_type != "none":
                    channel = self._channel(gpu.id, entry.channel_type, number, entry.line)
                    wiring.channels[entry.channel_type].append(channel)
        for refs in block.remote_buffer_refs:
            type_ = refs.access_channel_type
            for number in refs.remote_buffer_ids if type_ in wiring.buffers else ():
                remote = pick(gpu.remote_buffers, number, "remote buffer", refs.line)
                pick(self.gpus, remote.rank, "rank", remote.line)
                if type_ not in remote.access_channel_types:
                    raise refusal(refs.line, f"remote buffer {number} has no {type_} access")
                wiring.buffers[type_].append(remote)
        lists: list[Sized] = [*wiring.channels.values(), wiring.switches, *wiring.buffers.values()]
        if max(map(len, lists)) > MAX_CHANNELS:
            cause = f"a block has at most {MAX_CHANNELS} channels or remote buffers of a type"
            raise refusal(block.line, cause)
        return wiring

    def peer(self, gpu: int, port: int) -> int:
        return self._peers[gpu, "port"][port]

    def _channel(self, gpu: int, type_: str, number: int, line: int) -> Channel:
        """One GPU's k-th channel to another pairs with that one's k-th back."""
        peers = self._peers[gpu, type_]
        peer = pick(peers, number, f"{type_} channel", line)
        ordinal = peers[:number].count(peer)
        back = [n for n, its in enumerate(self._peers[peer, type_]) if its == gpu]
        far = back[ordinal] if ordinal < len(back) else f"{ordinal} (unpaired)"
        return Channel(
            number,
            Counter(gpu, f"{type_} channel {number} from GPU {peer}"),
            Counter(peer, f"{type_} channel {far} from GPU {gpu}"),
        )

    def _read_peers(self, gpu: Gpu, type_: str) -> list[int]:
        peers: list[int] = []
        for entry in (it for it in gpu.channels if it.channel_type == type_):
            if entry.connected_to is None:
                raise refusal(entry.line, f"a {type_} channel needs connected_to")
            if gpu.id in entry.connected_to:
                raise refusal(entry.line, f"GPU {gpu.id} is connected to itself", Unmodelled)
            peers += (pick(self.gpus, it, "rank", entry.line).id for it in entry.connected_to)
        return peers

    def _read_switches(self, gpu: Gpu) -> list[Switch]:
        switches = []
        for entry in (it for it in gpu.channels if it.channel_type == "switch"):
            buffer = entry.buffer_type or entry.buff
            if buffer is None or entry.rank_groups is None:
                raise refusal(entry.line, "a switch channel needs buffer_type and rank_groups")
            for group in entry.rank_groups:
                ranks = {pick(self.gpus, it, "rank", group.line).id for it in group.ranks}
                if gpu.id not in ranks or len(ranks) < len(group.ranks):
                    raise refusal(group.line, f"a group needs GPU {gpu.id}, and each rank once")
                switches.append(Switch(group.line, buffer, tuple(sorted(ranks))))
        return switches

    def _check_group(self, gpu: int, switch: Switch) -> None:
        def bound(rank: int) -> list[str]:
            return [it.buffer for it in self._switches[rank] if it.ranks == switch.ranks]

        for rank in switch.ranks:
            if bound(rank) != bound(gpu):
                cause = f"GPU {rank} does not bind the same buffers to this group as GPU {gpu}"
                raise refusal(switch.line, cause)
