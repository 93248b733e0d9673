"""The ways in which a message-passing runtime moves a message. See docs/collectives.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tallyproof.model.client import Client
from tallyproof.model.places import Places

Protocol = Literal["mailbox", "rendezvous-ack", "rendezvous-event", "persistent"]


@dataclass(frozen=True)
class Channel:
    """Messages of `bytes` that arrive in the buffer `name`, once in `interval` steps."""

    name: str
    bytes: int
    protocol: Protocol
    interval: int = 1

    @property
    def _outbox(self) -> str:
        return f"{self.name}.out"

    def send(
        self, me: Client, to: Sequence[Client], hook: str, uses: Places = (), work: int = 0
    ) -> None:
        """Pack the send buffer in the stage `hook`, and start a transfer to each of `to`."""
        if self.protocol.startswith("rendezvous") and to:
            me.wait(me[f"{self.name}.freed"].ago(self.interval))
        me.compute(hook, uses=uses, writes={self._outbox: self.bytes}, work=work)
        for receiver in to:
            if self.protocol == "persistent":  # a put; nothing is told when it has left
                me.send(receiver, self.name, bytes=self.bytes, source=self._outbox)
            elif self.protocol == "mailbox":  # the flag stands for counting handled messages
                me.post(receiver, self.name, bytes=self.bytes, uses=self._outbox, ordered=True)
                me.send(receiver, counter=self.name, ordered=True)
            else:
                me.send(receiver, counter=f"{self.name}.ready")

    def receive(self, me: Client, senders: Sequence[Client]) -> str:
        """Take one message from each of `senders`, and return their buffer."""
        freed, by_event = f"{self.name}.freed", self.protocol == "rendezvous-event"
        if self.protocol.startswith("rendezvous"):
            me.wait(f"{self.name}.ready")
            for sender in senders:
                source, done = sender[self._outbox], freed if by_event else None
                me.send(me, self.name, bytes=self.bytes, source=source, done=done)
        me.wait(self.name)
        if self.protocol == "mailbox":
            me.drain()
        for sender in senders if self.protocol == "rendezvous-ack" else ():
            me.send(sender, counter=freed)
        return self.name
