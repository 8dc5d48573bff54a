"""What every stored shape has in common."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import msgspec

from runreceipt.model.unknown_fields import carry


def doc(description: str, **limits: Any) -> msgspec.Meta:
    """Describe a field. The text is what `kubectl explain` prints."""
    return msgspec.Meta(description=description, **limits)


class Shape(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    """A piece of JSON. Unknown fields are skipped while decoding, so a cache holds only what the rules read.

    Shapes are shared between the cache and the rules: make a changed copy with `msgspec.structs.replace`.
    """


class Resource(NamedTuple):
    """Where a kind lives in the Kubernetes API."""

    api_version: str
    kind: str
    plural: str

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


class Owner(Shape, kw_only=True):
    api_version: str
    kind: str
    name: str
    uid: str
    controller: bool = False
    block_owner_deletion: bool = False


class Newer(Shape, kw_only=True):
    """What the stored object has beyond its shape (see `model.newer`). It is never sent to the API server."""

    # JSON: the parts that differ, as they were stored and as they were read.
    differences: bytes = b"[{}, {}]"
    # Why this version must not change or delete the object, if it must not.
    read_only: str = ""


class Meta(Shape, kw_only=True):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    owner_references: tuple[Owner, ...] = ()
    finalizers: tuple[str, ...] = ()
    newer: Newer | None = None

    def controller(self, kind: str) -> Owner | None:
        for owner in self.owner_references:
            if owner.controller and owner.kind == kind and owner.api_version.startswith("batch/"):
                return owner
        return None


class Object(Shape, kw_only=True):
    """A Kubernetes object."""

    resource: ClassVar[Resource]
    metadata: Meta

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def uid(self) -> str:
        return self.metadata.uid

    @property
    def key(self) -> tuple[str, str]:
        return self.metadata.namespace, self.metadata.name

    @property
    def read_only(self) -> str:
        """Why this version must leave the object as it is. Empty for nearly all."""
        return self.metadata.newer.read_only if self.metadata.newer else ""

    @property
    def created(self) -> datetime:
        assert self.metadata.creation_timestamp is not None, "only a stored object has a creation time"
        return self.metadata.creation_timestamp


def manifest(obj: Object) -> dict[str, Any]:
    """The object as the API server takes it, with the fields that this version does not know."""
    body = msgspec.to_builtins(obj)
    if obj.metadata.newer is not None:
        del body["metadata"]["newer"]
        stored, read = msgspec.json.decode(obj.metadata.newer.differences)
        body = carry(stored, read, msgspec.json.decode(msgspec.json.encode(body)))
    return {"apiVersion": obj.resource.api_version, "kind": obj.resource.kind, **body}
