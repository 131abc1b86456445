"""What geometry needs from a glTF 2.0 document. Everything else in it is skipped.

Text stays `Raw`, a view of the document's bytes, since a string could take four times their memory.
"""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct, field

Natural = Annotated[int, Meta(ge=0, lt=2**32)]


class Buffer(Struct):
    """A glTF buffer: binary data in the file, or at a URI."""

    uri: Raw = Raw()


class View(Struct, rename="camel"):
    """A glTF buffer view: a range of a buffer."""

    buffer: Natural
    byte_length: Natural
    byte_offset: Natural = 0
    byte_stride: Annotated[int, Meta(ge=0, le=252)] = 0


class Accessor(Struct, rename="camel"):
    """A glTF accessor: a typed array within a buffer view."""

    component_type: Natural
    count: Natural
    type: Raw
    buffer_view: Natural | None = None
    byte_offset: Natural = 0
    normalized: bool = False
    sparse: Raw = Raw()


class Attributes(Struct):
    """A glTF primitive's attributes, of which only the positions are read."""

    position: Natural | None = field(default=None, name="POSITION")


class Primitive(Struct):
    """A glTF primitive: one set of points, lines or triangles."""

    attributes: Attributes
    indices: Natural | None = None
    mode: Literal[0, 1, 2, 3, 4, 5, 6] = 4


class Mesh(Struct):
    """A glTF mesh: a list of primitives."""

    primitives: tuple[Primitive, ...] = ()


class Node(Struct):
    """A glTF node: a transform, with children and perhaps a mesh."""

    children: tuple[Natural, ...] = ()
    mesh: Natural | None = None
    matrix: Annotated[tuple[float, ...], Meta(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: tuple[float, float, float] = (1, 1, 1)


class Scene(Struct):
    """A glTF scene: its root nodes."""

    nodes: tuple[Natural, ...] = ()


class Document(Struct, rename="camel"):
    """The top level of a glTF document."""

    accessors: tuple[Accessor, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    buffer_views: tuple[View, ...] = ()
    extensions_required: Raw = Raw()
    meshes: tuple[Mesh, ...] = ()
    nodes: tuple[Node, ...] = ()
    scene: Natural = 0
    scenes: tuple[Scene, ...] = ()
