"""Lets an app refuse an upload by its declared size, where Waitress would first read all of it."""

from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser


def channel_refusing_over(limit: int) -> type[HTTPChannel]:
    """A connection that hands a request of over `limit` bytes to the app at once, without its body.

    The app answers 413 in its own words. We then read the body and drop it, since most clients
    look for the answer only after they have sent everything.
    """

    class Parser(HTTPRequestParser):
        channel: "Channel"
        content_length: int
        expect_continue: bool

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.content_length > limit:
                will_send = not self.expect_continue
                self.channel.bytes_to_drop = self.content_length if will_send else 0
                self.headers["CONNECTION"] = "keep-alive" if will_send else "close"
                self.connection_close, self.expect_continue = not will_send, False
                self.body_rcv, self.content_length = None, 0

        def received(self, data: bytes) -> int:
            if dropped := min(len(data), self.channel.bytes_to_drop):
                self.channel.bytes_to_drop -= dropped
                return dropped
            return super().received(data)

    class Channel(HTTPChannel):
        bytes_to_drop = 0

        def parser_class(self, adjustments: Any) -> Parser:
            parser = Parser(adjustments)
            parser.channel = self
            return parser

    return Channel
