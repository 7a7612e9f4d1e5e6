"""How the payloads of one dataset give their keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from tfrbrowse.codec.payloads import Payloads
    from tfrbrowse.description.model import Description
    from tfrbrowse.records.record import Kind

#: The source of whatever the records declare by their form alone.
OWN_FORM = "the form of the records"

#: The keys of TF Ranking's example-in-example layout.
INNER_CONTEXT, INNER_ITEMS = "serialized_context", "serialized_examples"


class Layout(Protocol):
    """It must pickle."""

    @property
    def name(self) -> str:
        """Of the message type. It is empty where the fields go by their numbers."""

    @property
    def is_ranking(self) -> bool: ...

    @property
    def stored_kind(self) -> Kind:
        """What the payloads are before they are keyed."""

    def keyed(self, payloads: Payloads) -> Payloads:
        """Each as an Example or a SequenceExample. One that does not fit stays as it is."""

    def declared(self) -> Description:
        """The groups that the keys form, and what else is certain of them."""
