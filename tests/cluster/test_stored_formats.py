"""What a release stored opens whole in this one."""

import json

import msgspec
import pytest
import yaml

from devtools.cluster.places import ROOT
from runreceipt.model.base import manifest
from runreceipt.model.effect import SideEffect
from runreceipt.model.lease import RECORD, Lease
from runreceipt.model.receipt import RunReceipt

SHAPES = {shape.resource.kind: shape for shape in (RunReceipt, SideEffect, Lease)}


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/*.yaml")), ids=lambda path: path.stem)
def test_neither_the_crds_nor_the_model_lose_a_field(kube, path):
    objects = list(yaml.safe_load_all(path.read_text()))
    assert {stored["kind"] for stored in objects} == set(SHAPES)
    for stored in objects:
        read = msgspec.convert(kube.create(stored, dry_run=True), SHAPES[stored["kind"]])
        written = json.loads(json.dumps(manifest(read)))
        assert (written["spec"], written.get("status")) == (stored["spec"], stored.get("status"))
        if isinstance(read, Lease):
            assert msgspec.to_builtins(read.record) == json.loads(stored["metadata"]["annotations"][RECORD])
