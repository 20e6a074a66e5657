"""The types that messages are made of, and their form on the wire."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

# Arrays travel beside the JSON, and arrive flat.
Floats = Annotated[np.ndarray, Meta(extra_json_schema={"tsType": "Float32Array"})]
Ids = Annotated[np.ndarray, Meta(extra_json_schema={"tsType": "Int32Array"})]
Classes = Annotated[np.ndarray, Meta(extra_json_schema={"tsType": "Uint16Array"})]
Bytes = Annotated[np.ndarray, Meta(extra_json_schema={"tsType": "Uint8Array<ArrayBuffer>"})]

Count = Annotated[int, Meta(ge=0, lt=2**31)]
# An unknown image's id is −1 − its row, so that it can stand beside either split's.
ImageId = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
RunIds = Annotated[list[str], Meta(min_length=1, extra_json_schema={"tsType": "string[]"})]
Point = tuple[float, float]
Range = tuple[float, float, float, float]  # left, right, bottom, top
Settings = dict[str, float | str]  # see `Config.live_settings`
# Of 3-D features, the plane is what an eye sees, and the sphere has their directions. Above that, both are PCA's.
Space = Literal["plane", "sphere", "unrolled", "umap"]
Split = Literal["test", "train"]
# Of a stage. Only the first two steer, and the last two have only what was stored for them.
Role = Literal["live", "compare", "lesson", "notebook", "site", "exported"]
ShapeStyle = Literal["region", "band", "line", "ray", "ring", "center", "accepted", "boundary", "wire"]


class Message(Struct, frozen=True, forbid_unknown_fields=True):
    pass


def pack(message: Message) -> bytes:
    """A 4-byte length, that much JSON, then the arrays that the JSON points into. `unpack` in wire.js reads it."""
    buffers = bytearray()

    def append(array: object) -> dict[str, Any]:
        if not isinstance(array, np.ndarray):
            raise NotImplementedError(f"{type(array)} is not part of the protocol")
        buffers.extend(bytes(-len(buffers) % 4))
        place = {"dtype": array.dtype.name, "offset": len(buffers), "length": array.size}
        buffers.extend(array.tobytes())
        return place

    header = msgspec.json.encode(message, enc_hook=append)
    header += b" " * (-len(header) % 4)
    return len(header).to_bytes(4, "little") + header + buffers
