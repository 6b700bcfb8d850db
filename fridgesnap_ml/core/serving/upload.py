"""The photo and the parameters in a request, as the clients of each platform send them."""

from collections.abc import Iterator
from dataclasses import dataclass

from flask import Request, abort
from werkzeug.sansio import multipart

_LONGEST_PARAMETER = 100  # bytes
_MOST_PARTS = 20


@dataclass(frozen=True)
class Upload:
    """A photo's bytes, the name that a form gives it, and the query's and the form's parameters."""

    content: bytes
    name: str | None
    parameters: dict[str, str]


def read_upload(request: Request) -> Upload:
    parameters = request.args.to_dict()
    if request.mimetype != "multipart/form-data":
        return Upload(request.get_data(), None, parameters)
    photos = []
    for part, content in _parts(request):
        if isinstance(part, multipart.File):
            photos.append((content, part.filename or None))
        elif len(content) > _LONGEST_PARAMETER or "image/" in part.headers.get("Content-Type", ""):
            photos.append((content, None))
        else:
            parameters[part.name] = content.decode(errors="replace")
    if len(photos) != 1:
        abort(400, f"Send one photo a request, got {len(photos)} files.")
    return Upload(*photos[0], parameters)


def _parts(request: Request) -> Iterator[tuple[multipart.File | multipart.Field, bytes]]:
    """Flask's own form would decode a part that has no filename as text."""
    boundary = request.mimetype_params.get("boundary", "").encode()
    decoder = multipart.MultipartDecoder(boundary, max_parts=_MOST_PARTS)
    decoder.receive_data(request.get_data())
    decoder.receive_data(None)
    try:
        while not isinstance(event := decoder.next_event(), multipart.Epilogue):
            if isinstance(event, multipart.File | multipart.Field):
                part, pieces = event, []
            elif isinstance(event, multipart.Data):
                pieces.append(event.data)
                if not event.more_data:
                    yield part, b"".join(pieces)
    except ValueError:
        abort(400, "The form is cut off, or is not multipart/form-data.")
